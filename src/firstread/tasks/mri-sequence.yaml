description: The sequence of a brain MRI.
notice: >-
  Any other sequence, such as diffusion or susceptibility imaging, is also given one of these four
  names. The default model cannot reliably tell T1 from T1c, so both go to review until it is
  calibrated.
images:
  # The slices through the ventricles, whose fluid signal distinguishes the sequences.
  plane: axial
  slices: 3
  extent: [0.34, 0.58]
  pool: mean
questions:
  sequence:
    type: choice
    instructions: Which MRI sequence is this brain image?
    criteria:
      T1: dark fluid, and white matter brighter than grey matter
      T1c: T1 after contrast, with bright vessels and enhancement
      T2: bright fluid
      FLAIR: dark fluid, and grey matter brighter than white matter
definitions:
  sequence: >-
    T1 is T1-weighted without contrast, and T1c is T1-weighted after gadolinium. T2 is T2-weighted
    with bright cerebrospinal fluid. FLAIR is T2-weighted with that fluid suppressed.
