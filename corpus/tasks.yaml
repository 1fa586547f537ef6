# The concepts that answer each built-in question. Descendants of `concepts` count, and descendants
# of `exclusions` do not. Model-written from the questions' definitions.
cxr: &cxr
  cardiomegaly: {concepts: [cardiomegaly]}
  pleural_effusion: {concepts: [pleural_effusion]}
  atelectasis: {concepts: [atelectasis]}
  lung_opacity: {concepts: [lung_opacity]}
  consolidation: {concepts: [consolidation]}
  pneumonia: {concepts: [pneumonia]}
  pulmonary_edema: {concepts: [pulmonary_edema]}
  vascular_congestion: {concepts: [vascular_congestion]}
  pneumothorax: {concepts: [pneumothorax]}
  lung_nodule: {concepts: [lung_nodule]}
  granuloma: {concepts: [granuloma]}
  emphysema: {concepts: [emphysema, copd]}
  scarring: {concepts: [lung_scarring, pleural_scarring]}
  interstitial_pattern: {concepts: [interstitial_pattern]}
  aortic_tortuosity: {concepts: [aortic_tortuosity]}
  aortic_atherosclerosis: {concepts: [aortic_atherosclerosis]}
  hiatal_hernia: {concepts: [hiatal_hernia]}
  scoliosis: {concepts: [scoliosis]}
  fracture: {concepts: [fracture]}
  medical_device: {concepts: [medical_device, monitoring_leads]}
cxr-es: *cxr
ct-chest:
  medical_material: {concepts: [medical_device]}
  arterial_wall_calcification: {concepts: [arterial_calcification], exclusions: [coronary_calcification]}
  cardiomegaly: {concepts: [cardiomegaly]}
  pericardial_effusion: {concepts: [pericardial_effusion]}
  coronary_artery_wall_calcification: {concepts: [coronary_calcification]}
  hiatal_hernia: {concepts: [hiatal_hernia]}
  lymphadenopathy: {concepts: [lymphadenopathy]}
  emphysema: {concepts: [emphysema, copd]}  # The same question as in cxr
  atelectasis: {concepts: [atelectasis]}
  lung_nodule: {concepts: [lung_nodule]}
  lung_opacity: {concepts: [lung_opacity], exclusions: [consolidation, nodular_opacity, reticular_opacity, tree_in_bud]}
  pulmonary_fibrotic_sequela: {concepts: [lung_scarring]}
  pleural_effusion: {concepts: [pleural_effusion]}
  mosaic_attenuation_pattern: {concepts: [mosaic_attenuation]}
  peribronchial_thickening: {concepts: [peribronchial_thickening]}
  consolidation: {concepts: [consolidation]}
  bronchiectasis: {concepts: [bronchiectasis]}
  interlobular_septal_thickening: {concepts: [septal_thickening]}
whole-body:
  intracranial_hemorrhage: {concepts: [intracranial_hemorrhage]}
  brain_infarct: {concepts: [brain_infarct]}
  intracranial_mass: {concepts: [intracranial_mass]}
  midline_shift: {concepts: [midline_shift]}
  hydrocephalus: {concepts: [ventriculomegaly], exclusions: [ex_vacuo_dilatation]}
  white_matter_disease: {concepts: [white_matter_disease]}
  brain_atrophy: {concepts: [brain_atrophy]}
  sinus_disease: {concepts: [sinus_disease]}
  aneurysm: {concepts: [aneurysm, pseudoaneurysm]}
  arterial_stenosis: {concepts: [arterial_stenosis, arterial_occlusion]}
  venous_thrombosis: {concepts: [venous_thrombosis]}
  pulmonary_embolism: {concepts: [pulmonary_embolism]}
  pleural_effusion: {concepts: [pleural_effusion]}
  lung_nodule: {concepts: [lung_nodule]}
  pericardial_effusion: {concepts: [pericardial_effusion]}
  thyroid_nodule: {concepts: [thyroid_nodule]}
  liver_lesion: {concepts: [liver_lesion]}
  hepatic_steatosis: {concepts: [hepatic_steatosis]}
  gallstones: {concepts: [gallstones]}
  biliary_dilatation: {concepts: [biliary_dilatation]}
  splenomegaly: {concepts: [splenomegaly]}
  renal_cyst: {concepts: [renal_cyst]}
  urinary_stone: {concepts: [urinary_stone]}
  hydronephrosis: {concepts: [hydronephrosis]}
  adrenal_nodule: {concepts: [adrenal_nodule]}
  ascites: {concepts: [ascites]}
  bowel_obstruction: {concepts: [bowel_obstruction]}
  appendicitis: {concepts: [appendicitis]}
  diverticulosis: {concepts: [diverticulosis]}
  lymphadenopathy: {concepts: [lymphadenopathy]}
  metastasis: {concepts: [metastasis], exclusions: [nodal_metastasis]}
  abscess: {concepts: [abscess]}
  fracture: {concepts: [fracture]}
  disc_herniation: {concepts: [disc_herniation, disc_bulge]}
  spinal_stenosis: {concepts: [spinal_stenosis]}
  joint_effusion: {concepts: [joint_effusion]}
  meniscal_tear: {concepts: [meniscal_tear]}
  tendon_tear: {concepts: [tendon_tear, ligament_tear]}
