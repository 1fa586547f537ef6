description: Findings in an English chest radiograph report.
# The questions are short because small models then do best. The definitions are for reviewers.
questions:
  cardiomegaly:
    type: noul
    instructions: Do the findings include cardiomegaly?
  pleural_effusion:
    type: noul
    instructions: Do the findings include a pleural effusion?
  atelectasis:
    type: noul
    instructions: Do the findings include atelectasis?
  lung_opacity:
    type: noul
    instructions: Do the findings include a lung opacity or infiltrate?
  consolidation:
    type: noul
    instructions: Do the findings include consolidation?
  pneumonia:
    type: noul
    instructions: Do the findings include pneumonia?
  pulmonary_edema:
    type: noul
    instructions: Do the findings include pulmonary or interstitial edema?
  vascular_congestion:
    type: noul
    instructions: Do the findings include pulmonary vascular congestion?
  pneumothorax:
    type: noul
    instructions: Do the findings include a pneumothorax?
  lung_nodule:
    type: noul
    instructions: Do the findings include a lung nodule?
  granuloma:
    type: noul
    instructions: Do the findings include a granuloma?
  emphysema:
    type: noul
    instructions: Do the findings include emphysema?
  scarring:
    type: noul
    instructions: Do the findings include scarring?
  interstitial_pattern:
    type: noul
    instructions: Do the findings include an interstitial pattern?
  aortic_tortuosity:
    type: noul
    instructions: Do the findings include a tortuous aorta?
  aortic_atherosclerosis:
    type: noul
    instructions: Do the findings include aortic calcification?
  hiatal_hernia:
    type: noul
    instructions: Do the findings include a hiatal hernia?
  scoliosis:
    type: noul
    instructions: Do the findings include scoliosis?
  fracture:
    type: noul
    instructions: Do the findings include a fracture, old or new?
  medical_device:
    type: noul
    instructions: Do the findings include a catheter, tube, clips or implanted device?
definitions:
  cardiomegaly: >-
    An enlarged heart or cardiac silhouette, or a raised cardiothoracic ratio, borderline included.
  pleural_effusion: >-
    Fluid in the pleural space, of any volume, free or loculated. Pleural thickening alone and
    pericardial fluid do not count.
  atelectasis: >-
    Collapse or volume loss of lung of any extent: linear, subsegmental, passive, rounded or lobar.
  lung_opacity: >-
    Any area of lung described as an opacity, density, infiltrate, airspace disease or
    consolidation.
  consolidation: >-
    Airspace opacity dense enough to hide the vessels, with or without air bronchograms.
  pneumonia: >-
    Infection of the lung that the radiologist diagnoses or suspects from the images.
  pulmonary_edema: >-
    Interstitial or alveolar fluid in the lungs. Vascular congestion alone does not count.
  vascular_congestion: >-
    Engorged, indistinct or redistributed pulmonary vessels from raised venous pressure.
  pneumothorax: >-
    Air in the pleural space, of any size, hydropneumothorax included.
  lung_nodule: >-
    One or more rounded lung opacities up to 3 cm, described as a nodule or as nodular.
  granuloma: >-
    A granuloma, calcified or not, or other signs of old granulomatous disease.
  emphysema: >-
    Pulmonary emphysema, bullous change or COPD. Hyperinflation alone and subcutaneous emphysema do
    not count.
  scarring: >-
    Scar or fibrosis of the lung or pleura.
  interstitial_pattern: >-
    Increased or coarse interstitial markings, reticular opacities or interstitial lung disease.
  aortic_tortuosity: >-
    A tortuous, unfolded or elongated thoracic aorta.
  aortic_atherosclerosis: >-
    Atherosclerosis or wall calcification of the aorta. Valve calcification does not count.
  hiatal_hernia: >-
    Stomach above the diaphragm through the esophageal hiatus, sliding or paraesophageal.
  scoliosis: >-
    Sideways curvature of the spine. Kyphosis alone does not count.
  fracture: >-
    A fracture of any bone, acute or healed, vertebral compression fractures included.
  medical_device: >-
    A line, tube, pacemaker, stent, prosthesis, suture, clip or other medical material now in place.
