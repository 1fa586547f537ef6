# What it means for each task when a report asserts a concept. 1 is present. A value between 0 and 1
# marks a wording on which readers differ: it ranks between the clear cases, and goes to review.
cardiomegaly: {cxr: {cardiomegaly: 1}, ct: {cardiomegaly: 1}}
borderline_heart: {cxr: {cardiomegaly: 0.75}, ct: {cardiomegaly: 0.7}}
upper_normal_heart: {cxr: {cardiomegaly: 0.2}, ct: {cardiomegaly: 0.2}}
chamber_dilatation: {cxr: {cardiomegaly: 0.45}, ct: {cardiomegaly: 0.45}}
pleural_effusion: {cxr: {pleural_effusion: 1}, ct: {pleural_effusion: 1}}
blunting: {cxr: {pleural_effusion: 0.25}}
hydropneumothorax: {cxr: {pleural_effusion: 1, pneumothorax: 1}, ct: {pleural_effusion: 1}}
pericardial_effusion: {ct: {pericardial_effusion: 1}}
atelectasis: {cxr: {atelectasis: 1}, ct: {atelectasis: 1}}
volume_loss: {cxr: {atelectasis: 0.3}, ct: {atelectasis: 0.3}}
opacity: {cxr: {lung_opacity: 1}, ct: {lung_opacity: 0.9}}
ground_glass: {cxr: {lung_opacity: 1}, ct: {lung_opacity: 1}}
linear_opacity: {cxr: {lung_opacity: 0.9}, ct: {lung_opacity: 0.45}}
airspace_disease: {cxr: {lung_opacity: 1, consolidation: 0.15}, ct: {lung_opacity: 0.85, consolidation: 0.3}}
consolidation: {cxr: {consolidation: 1, lung_opacity: 1}, ct: {consolidation: 1, lung_opacity: 0.3}}
pneumonia: {cxr: {pneumonia: 1, lung_opacity: 0.2}, ct: {lung_opacity: 0.25, consolidation: 0.15}}
infection: {cxr: {pneumonia: 0.6}}
edema: {cxr: {pulmonary_edema: 1}}
heart_failure: {cxr: {pulmonary_edema: 0.3, vascular_congestion: 0.3}}
congestion: {cxr: {vascular_congestion: 1}}
pneumothorax: {cxr: {pneumothorax: 1}}
nodule: {cxr: {lung_nodule: 1}, ct: {lung_nodule: 1}}
nodular_opacity: {cxr: {lung_nodule: 0.7, lung_opacity: 0.6}, ct: {lung_nodule: 0.6, lung_opacity: 0.5}}
ground_glass_nodule: {cxr: {lung_nodule: 1}, ct: {lung_nodule: 1, lung_opacity: 0.4}}
calcified_nodule: {cxr: {lung_nodule: 0.75, granuloma: 0.4}, ct: {lung_nodule: 1}}
mass: {cxr: {lung_nodule: 0.2, lung_opacity: 0.2}, ct: {lung_nodule: 0.3}}
granuloma: {cxr: {granuloma: 1}, ct: {lung_nodule: 0.55}}
granulomatous_disease: {cxr: {granuloma: 1}}
calcified_nodes: {cxr: {granuloma: 0.2}, ct: {lymphadenopathy: 0.25}}
emphysema: {cxr: {emphysema: 1}, ct: {emphysema: 1}}
copd: {cxr: {emphysema: 0.9}, ct: {emphysema: 0.5}}
bullae: {cxr: {emphysema: 0.6}, ct: {emphysema: 0.45}}
hyperinflation: {cxr: {emphysema: 0.15}}
scarring: {cxr: {scarring: 1}, ct: {pulmonary_fibrotic_sequela: 1}}
fibrosis: {cxr: {scarring: 1, interstitial_pattern: 0.25}, ct: {pulmonary_fibrotic_sequela: 1}}
interstitial: {cxr: {interstitial_pattern: 1}, ct: {interlobular_septal_thickening: 0.15}}
interstitial_opacity: {cxr: {interstitial_pattern: 1, lung_opacity: 0.8}, ct: {lung_opacity: 0.5}}
septal_thickening: {cxr: {interstitial_pattern: 0.8}, ct: {interlobular_septal_thickening: 1}}
crazy_paving: {cxr: {lung_opacity: 1}, ct: {lung_opacity: 0.9, interlobular_septal_thickening: 0.6}}
tortuous_aorta: {cxr: {aortic_tortuosity: 1}}
ectatic_aorta: {cxr: {aortic_tortuosity: 0.2}}
aortic_calcification: {cxr: {aortic_atherosclerosis: 1}, ct: {arterial_wall_calcification: 1}}
atherosclerosis: {cxr: {aortic_atherosclerosis: 1}, ct: {arterial_wall_calcification: 0.8}}
tortuous_calcified_aorta: {cxr: {aortic_tortuosity: 1, aortic_atherosclerosis: 1}, ct: {arterial_wall_calcification: 1}}
arterial_calcification: {cxr: {aortic_atherosclerosis: 0.5}, ct: {arterial_wall_calcification: 1}}
coronary_calcification: {cxr: {aortic_atherosclerosis: 0.2}, ct: {coronary_artery_wall_calcification: 1}}
aortic_and_coronary: {cxr: {aortic_atherosclerosis: 1}, ct: {arterial_wall_calcification: 1, coronary_artery_wall_calcification: 1}}
hiatal_hernia: {cxr: {hiatal_hernia: 1}, ct: {hiatal_hernia: 1}}
scoliosis: {cxr: {scoliosis: 1}}
fracture: {cxr: {fracture: 1}}
bone_deformity: {cxr: {fracture: 0.35}}
device: {cxr: {medical_device: 1}, ct: {medical_material: 1}}
sternal_wires: {cxr: {medical_device: 0.65}, ct: {medical_material: 1}}
surgery: {cxr: {medical_device: 0.15}, ct: {medical_material: 0.3}}
lymphadenopathy: {ct: {lymphadenopathy: 1}}
small_nodes: {ct: {lymphadenopathy: 0.35}}
mosaic: {ct: {mosaic_attenuation_pattern: 1}}
air_trapping: {cxr: {emphysema: 0.15}, ct: {mosaic_attenuation_pattern: 0.3}}
bronchial_thickening: {ct: {peribronchial_thickening: 1}}
bronchiectasis: {ct: {bronchiectasis: 1}}
other: {}
