description: The positions of tubes and lines on a frontal chest radiograph.
notice: >-
  This never confirms a position. Do not feed, infuse or ventilate on its answer: a clinician must
  read the radiograph.
images:
  # A catheter is about two pixels wide at this size.
  size: 1024
  # The options are locations, not grades, so the frames of a multi-frame file are averaged.
  pool: mean
questions:
  ett:
    type: choice
    instructions: How is the endotracheal tube placed on this chest radiograph?
    criteria:
      absent: there is no endotracheal tube
      normal: its tip is well above the carina
      borderline: it works but should ideally be moved
      abnormal: it must be moved now
  ngt:
    type: choice
    instructions: How is the nasogastric tube placed on this chest radiograph?
    criteria:
      absent: there is no nasogastric tube
      normal: its tip is well inside the stomach
      borderline: it works but should ideally be moved
      abnormal: it must be moved now
      incompletely imaged: its tip is out of view
  cvc:
    type: choice
    instructions: How is the central venous catheter placed on this chest radiograph?
    criteria:
      absent: there is no central venous catheter
      normal: its tip is in the superior vena cava
      borderline: it works but should ideally be moved
      abnormal: it must be moved now
  swan_ganz:
    type: noul
    instructions: Does this chest radiograph show a Swan-Ganz catheter?
definitions:
  ett: >-
    Abnormal needs repositioning now, as with a tip in a main bronchus. Borderline ideally does, but
    usually works, as with a tip somewhat high or close to the carina.
  ngt: >-
    Any nasogastric or orogastric tube. Abnormal needs repositioning now, as when it is in an airway
    or ends or coils in the esophagus. Borderline ideally does, as with a tip just inside the
    stomach. Incompletely imaged means that the tip cannot be judged. Of several, take the worst.
  cvc: >-
    Any central venous catheter, PICCs included. Abnormal needs repositioning now, as with a tip in
    an artery, a neck vein or the right ventricle. Borderline ideally does, but usually works. Of
    several, take the worst.
  swan_ganz: A pulmonary artery catheter is present, wherever its tip lies.
always_review:
  ett: [abnormal]
  ngt: [abnormal]
  cvc: [abnormal]
