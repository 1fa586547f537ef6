description: Findings in an English chest CT report.
# The questions are short because small models then do best. The definitions are for reviewers.
questions:
  medical_material:
    type: noul
    instructions: Do the findings include a catheter, tube, stent, pacemaker or surgical material?
  arterial_wall_calcification:
    type: noul
    instructions: Do the findings include calcified plaque in the aorta?
  cardiomegaly:
    type: noul
    instructions: Do the findings include cardiomegaly?
  pericardial_effusion:
    type: noul
    instructions: Do the findings include a pericardial effusion?
  coronary_artery_wall_calcification:
    type: noul
    instructions: Do the findings include coronary artery calcification?
  hiatal_hernia:
    type: noul
    instructions: Do the findings include a hiatal hernia?
  lymphadenopathy:
    type: noul
    instructions: Do the findings include enlarged lymph nodes?
  emphysema:
    type: noul
    instructions: Do the findings include emphysema?
  atelectasis:
    type: noul
    instructions: Do the findings include atelectasis?
  lung_nodule:
    type: noul
    instructions: Do the findings include lung nodules?
  lung_opacity:
    type: noul
    instructions: Do the findings include lung opacities or density increases?
  pulmonary_fibrotic_sequela:
    type: noul
    instructions: Do the findings include fibrotic or sequela changes in the lungs?
  pleural_effusion:
    type: noul
    instructions: Do the findings include pleural fluid?
  mosaic_attenuation_pattern:
    type: noul
    instructions: Do the findings include mosaic attenuation?
  peribronchial_thickening:
    type: noul
    instructions: Do the findings include peribronchial thickening?
  consolidation:
    type: noul
    instructions: Do the findings include consolidation?
  bronchiectasis:
    type: noul
    instructions: Do the findings include bronchiectasis?
  interlobular_septal_thickening:
    type: noul
    instructions: Do the findings include interlobular septal thickening?
definitions:
  medical_material: >-
    A line, tube, pacemaker, stent, prosthesis, wire, clip or other medical material now in place.
  arterial_wall_calcification: >-
    Calcified plaque in the wall of the aorta or another non-coronary artery. Valve calcification
    does not count.
  cardiomegaly: >-
    An enlarged heart or cardiac silhouette, or a raised cardiothoracic ratio, borderline included.
  pericardial_effusion: >-
    More fluid in the pericardial space than is physiological. Pericardial thickening alone does not
    count.
  coronary_artery_wall_calcification: >-
    Calcified plaque in any coronary artery.
  hiatal_hernia: >-
    Stomach above the diaphragm through the esophageal hiatus, sliding or paraesophageal.
  lymphadenopathy: >-
    Lymph nodes reported as enlarged or abnormal, usually 10 mm or more in short axis.
  emphysema: >-
    Centrilobular, paraseptal, panlobular or bullous emphysema. Subcutaneous emphysema does not
    count.
  atelectasis: >-
    Collapse or volume loss of lung of any extent: linear, subsegmental, passive, rounded or lobar.
  lung_nodule: >-
    One or more lung nodules up to 3 cm: solid, subsolid or calcified. Nodules of other organs do
    not count.
  lung_opacity: >-
    Ground-glass opacity, or another ill-defined increase in lung density.
  pulmonary_fibrotic_sequela: >-
    Scar, fibrotic bands, pleuroparenchymal sequelae or established fibrosis of the lung.
  pleural_effusion: >-
    Fluid in the pleural space, of any volume, free or loculated. Pleural thickening alone and
    pericardial fluid do not count.
  mosaic_attenuation_pattern: >-
    A patchwork of differing lung density, from air trapping or uneven perfusion.
  peribronchial_thickening: >-
    Thickening of the bronchial walls or of the tissue around them.
  consolidation: >-
    Airspace opacity dense enough to hide the vessels, with or without air bronchograms.
  bronchiectasis: >-
    Lasting dilatation of bronchi: cylindrical, varicose, cystic or from traction.
  interlobular_septal_thickening: >-
    Smooth, nodular or irregular thickening of the interlobular septa, crazy paving included.
