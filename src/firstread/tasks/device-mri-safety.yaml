description: The MRI safety status that a device's labelling declares, from its registry record.
notice: >-
  This never clears a patient for scanning. Check the manufacturer's current labelling for the exact
  device.
questions:
  safety:
    type: choice
    instructions: What is the MRI safety status of this medical device?
    criteria:
      MR Safe: it holds no metal and no electronics
      MR Conditional: it may be scanned under stated conditions
      MR Unsafe: it must stay out of the scanner room
definitions:
  safety: >-
    MR Safe poses no known hazard in any MR environment, being nonmetallic, nonconducting and
    nonmagnetic. MR Conditional has been shown safe under stated conditions, such as field strength
    and SAR. MR Unsafe poses an unacceptable risk in the MR environment.
always_review:
  safety: [MR Safe]
