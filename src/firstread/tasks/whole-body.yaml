description: Common findings in an English report of any body part and modality.
questions:
  intracranial_hemorrhage: {type: finding, name: intracranial hemorrhage}
  brain_infarct: {type: finding, name: brain infarct}
  intracranial_mass: {type: finding, name: intracranial mass}
  midline_shift: {type: finding, name: midline shift}
  hydrocephalus: {type: finding, name: ventriculomegaly, exclusions: [ex vacuo dilatation]}
  white_matter_disease: {type: finding, name: white matter lesions}
  brain_atrophy: {type: finding, name: brain atrophy}
  sinus_disease: {type: finding, name: paranasal sinus disease}
  aneurysm: {type: finding, name: aneurysm, synonyms: [pseudoaneurysm]}
  arterial_stenosis: {type: finding, name: arterial stenosis, synonyms: [arterial occlusion]}
  venous_thrombosis: {type: finding, name: venous thrombosis}
  pulmonary_embolism: {type: finding, name: pulmonary embolism}
  pleural_effusion: {type: finding, name: pleural effusion}
  lung_nodule: {type: finding, name: lung nodule}
  pericardial_effusion: {type: finding, name: pericardial effusion}
  thyroid_nodule: {type: finding, name: thyroid nodule}
  liver_lesion: {type: finding, name: focal liver lesion}
  hepatic_steatosis: {type: finding, name: hepatic steatosis}
  gallstones: {type: finding, name: gallstones}
  biliary_dilatation: {type: finding, name: bile duct dilatation}
  splenomegaly: {type: finding, name: splenomegaly}
  renal_cyst: {type: finding, name: renal cyst}
  urinary_stone: {type: finding, name: urinary tract stone}
  hydronephrosis: {type: finding, name: hydronephrosis}
  adrenal_nodule: {type: finding, name: adrenal nodule}
  ascites: {type: finding, name: free fluid in the abdomen or pelvis}
  bowel_obstruction: {type: finding, name: bowel obstruction}
  appendicitis: {type: finding, name: appendicitis}
  diverticulosis: {type: finding, name: colonic diverticula}
  lymphadenopathy: {type: finding, name: lymphadenopathy}
  metastasis: {type: finding, name: metastasis, exclusions: [nodal metastasis]}
  abscess: {type: finding, name: abscess}
  fracture: {type: finding, name: fracture}
  disc_herniation: {type: finding, name: disc herniation, synonyms: [disc bulge]}
  spinal_stenosis: {type: finding, name: spinal canal stenosis}
  joint_effusion: {type: finding, name: joint effusion}
  meniscal_tear: {type: finding, name: meniscal tear}
  tendon_tear: {type: finding, name: tendon tear, synonyms: [ligament tear]}
definitions:
  intracranial_hemorrhage: >-
    Current bleeding in any compartment of the skull, including a hemorrhagic contusion. Hemosiderin
    and microbleeds do not count by themselves.
  brain_infarct: An acute or old infarct anywhere in the brain, including a lacunar one.
  intracranial_mass: >-
    A primary or metastatic tumor, or another mass, within the skull. A pituitary adenoma counts.
  midline_shift: Displacement of the brain across the midline, by any distance.
  hydrocephalus: Enlarged cerebral ventricles, unless the report attributes them to volume loss.
  white_matter_disease: >-
    Microvascular, demyelinating or nonspecific lesions of the cerebral white matter.
  brain_atrophy: Loss of volume in the cerebrum or the cerebellum, including age-related change.
  sinus_disease: A paranasal sinus that is opacified, or has thickened mucosa, fluid or a polyp.
  aneurysm: A true or false aneurysm in any arterial territory.
  arterial_stenosis: A systemic artery that is narrowed or blocked, to any degree.
  venous_thrombosis: A clot in a deep or superficial vein, or in a dural venous sinus.
  pulmonary_embolism: A new or chronic embolic filling defect of the pulmonary arteries.
  pleural_effusion: Fluid in the pleural space, however little.
  lung_nodule: At least one pulmonary nodule of any size, including a micronodule.
  pericardial_effusion: >-
    Fluid around the heart. An amount that the report calls physiological does not count.
  thyroid_nodule: At least one nodule in the thyroid gland.
  liver_lesion: A benign, malignant or indeterminate focus in the liver. A cyst counts.
  hepatic_steatosis: Fatty infiltration of the liver.
  gallstones: At least one calculus in the gallbladder.
  biliary_dilatation: Widening of the bile ducts, inside or outside the liver.
  splenomegaly: A spleen that the report describes as larger than normal.
  renal_cyst: At least one simple or complex cyst in either kidney.
  urinary_stone: A renal, ureteral or bladder calculus.
  hydronephrosis: Dilatation of the renal pelvis or calyces.
  adrenal_nodule: A focal adrenal lesion, such as an adenoma or a mass.
  ascites: Fluid that lies free in the peritoneal cavity, however little.
  bowel_obstruction: A mechanical blockage of the small or large intestine. Ileus does not count.
  appendicitis: Inflammation of the appendix.
  diverticulosis: Diverticula of the colon, whether or not they are inflamed.
  lymphadenopathy: >-
    Lymph nodes in any region that the report describes as enlarged, abnormal or suspicious.
  metastasis: >-
    Known or suspected spread of a cancer to a distant site or the peritoneum. Spread to lymph nodes
    alone does not count.
  abscess: An infected collection in any organ or tissue.
  fracture: A recent or healed break in any bone.
  disc_herniation: An intervertebral disc that bulges, protrudes or is extruded.
  spinal_stenosis: >-
    A narrowed central canal at any spinal level. Foraminal narrowing alone does not count.
  joint_effusion: More than the normal amount of fluid in any joint.
  meniscal_tear: A torn medial or lateral meniscus of the knee.
  tendon_tear: A tendon or ligament that is partly or completely torn.
