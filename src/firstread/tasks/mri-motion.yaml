description: The grade of motion artefact on a 3D structural brain MRI.
notice: >-
  This grades image quality alone. It does not tell whether a scan answers a clinical question. The
  default model learned only from simulated motion.
images:
  # Motion in a 3D acquisition spreads over every slice, and its fine ringing is lost in tiles.
  plane: axial
  slices: 5
  extent: [0.3, 0.6]
  pool: mean
questions:
  motion:
    type: score
    instructions: How much motion artefact, such as ringing, ghosting or blur, is on this brain MRI?
    criteria: [none or slight, moderate, severe]
definitions:
  motion: >-
    None or slight: grey and white matter are sharp. Moderate: ringing or blur is plain, and the
    anatomy can still be read. Severe: artefact hides anatomy, so the scan would be repeated.
