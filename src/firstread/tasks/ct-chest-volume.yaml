description: Findings on the images of a chest CT.
notice: >-
  This is no diagnosis, and a negative answer rules nothing out. A radiologist must read the scan.
images:
  # Every slice, untiled: a 4 mm nodule is six pixels wide and may appear on only one slice.
  plane: axial
  windows:
    - {name: lung, centre: -600, width: 1500}
    - {name: mediastinal, centre: 40, width: 400}
  size: 512
  pool: any
questions:
  medical_material:
    type: noul
    instructions: Does this chest CT show a catheter, tube, stent, pacemaker or surgical material?
  arterial_wall_calcification:
    type: noul
    instructions: Does this chest CT show calcified plaque in the aorta?
  cardiomegaly:
    type: noul
    instructions: Does this chest CT show an enlarged heart?
  pericardial_effusion:
    type: noul
    instructions: Does this chest CT show a pericardial effusion?
  coronary_artery_wall_calcification:
    type: noul
    instructions: Does this chest CT show coronary artery calcification?
  hiatal_hernia:
    type: noul
    instructions: Does this chest CT show a hiatal hernia?
  lymphadenopathy:
    type: noul
    instructions: Does this chest CT show enlarged lymph nodes?
  emphysema:
    type: noul
    instructions: Does this chest CT show emphysema?
  atelectasis:
    type: noul
    instructions: Does this chest CT show atelectasis?
  lung_nodule:
    type: noul
    instructions: Does this chest CT show a lung nodule?
  lung_opacity:
    type: noul
    instructions: Does this chest CT show ground-glass or other lung opacity?
  pulmonary_fibrotic_sequela:
    type: noul
    instructions: Does this chest CT show scarring or fibrosis of the lung?
  pleural_effusion:
    type: noul
    instructions: Does this chest CT show a pleural effusion?
  mosaic_attenuation_pattern:
    type: noul
    instructions: Does this chest CT show mosaic attenuation?
  peribronchial_thickening:
    type: noul
    instructions: Does this chest CT show peribronchial thickening?
  consolidation:
    type: noul
    instructions: Does this chest CT show consolidation?
  bronchiectasis:
    type: noul
    instructions: Does this chest CT show bronchiectasis?
  interlobular_septal_thickening:
    type: noul
    instructions: Does this chest CT show interlobular septal thickening?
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
    Enlarged or abnormal lymph nodes, usually 10 mm or more in short axis.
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
