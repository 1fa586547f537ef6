description: Findings in a Spanish chest radiograph report. The definitions are those of cxr.
questions:
  cardiomegaly:
    type: noul
    instructions: ¿Los hallazgos incluyen cardiomegalia?
  pleural_effusion:
    type: noul
    instructions: ¿Los hallazgos incluyen derrame pleural?
  atelectasis:
    type: noul
    instructions: ¿Los hallazgos incluyen atelectasia?
  lung_opacity:
    type: noul
    instructions: ¿Los hallazgos incluyen una opacidad o un infiltrado pulmonar?
  consolidation:
    type: noul
    instructions: ¿Los hallazgos incluyen consolidación?
  pneumonia:
    type: noul
    instructions: ¿Los hallazgos incluyen neumonía?
  pulmonary_edema:
    type: noul
    instructions: ¿Los hallazgos incluyen edema pulmonar?
  vascular_congestion:
    type: noul
    instructions: ¿Los hallazgos incluyen congestión vascular pulmonar?
  pneumothorax:
    type: noul
    instructions: ¿Los hallazgos incluyen neumotórax?
  lung_nodule:
    type: noul
    instructions: ¿Los hallazgos incluyen un nódulo pulmonar?
  granuloma:
    type: noul
    instructions: ¿Los hallazgos incluyen un granuloma?
  emphysema:
    type: noul
    instructions: ¿Los hallazgos incluyen enfisema o EPOC?
  scarring:
    type: noul
    instructions: ¿Los hallazgos incluyen cicatrices o fibrosis?
  interstitial_pattern:
    type: noul
    instructions: ¿Los hallazgos incluyen un patrón intersticial?
  aortic_tortuosity:
    type: noul
    instructions: ¿Los hallazgos incluyen una aorta elongada o tortuosa?
  aortic_atherosclerosis:
    type: noul
    instructions: ¿Los hallazgos incluyen ateromatosis aórtica?
  hiatal_hernia:
    type: noul
    instructions: ¿Los hallazgos incluyen una hernia de hiato?
  scoliosis:
    type: noul
    instructions: ¿Los hallazgos incluyen escoliosis?
  fracture:
    type: noul
    instructions: ¿Los hallazgos incluyen una fractura, antigua o reciente?
  medical_device:
    type: noul
    instructions: ¿Los hallazgos incluyen un catéter, un tubo, clips o un dispositivo?
