# Relations among words, by which a name outside the catalogue is compared with a report.
# Model-written; no clinician has checked them. Inflections need no entry.
equivalents:
  - left lt l izquierdo izquierda izq izdo izda
  - right rt r derecho derecha dcho dcha
  - bilateral bilaterally both bilat
  - kidney renal
  - liver hepatic
  - lung pulmonary pulm
  - heart cardiac
  - brain cerebral cerebrum
  - stomach gastric
  - spleen splenic
  - bone bony osseous
  - bowel intestine intestinal
  - testis testicle testicular testes
  - ovary ovarian
  - uterus uterine
  - bladder vesical
  - artery arterial
  - vein venous
  - vessel vascular
  - valve valvular
  - ventricle ventricular
  - muscle muscular
  - skin cutaneous
  - joint articular
  - tendon tendinous
  - ligament ligamentous lig
  - disc disk discal
  - foramen foramina foraminal neuroforamen neuroforaminal neuroforamina
  - femur femoral
  - apex apical apices
  - base basal basilar
  - cortex cortical
  - appendix appendiceal
  - thorax thoracic
  - abdomen abdominal
  - mandible mandibular
  - clavicle clavicular
  - node nodal
  - nodule nodular
  - stone calculus calculi
  - tear torn rupture ruptured
  - fracture fx
  - stenosis narrowing narrowed narrow
  - dilatation dilation dilated
  - calcification calcified calcific calcium
  - thrombus thrombosis thrombi thrombosed clot
  - embolism embolus emboli
  - hemorrhage bleed bleeding hemorrhagic
  - infarct infarction
  - occlusion occluded occlusive
  - inflammation inflammatory inflamed
  - regurgitation insufficiency regurgitant incompetence
  - tendinosis tendinopathy tendinitis tendonitis
  - metastasis metastatic mets
  - cancer carcinoma
  - tumor neoplasm neoplastic
  - lymphadenopathy adenopathy
  - herniation herniated
  - impingement impinge impinging
  - compression compress compressive
  - displacement displaced
  - distension distention distended
  - thickening thickened thick
  - edema edematous
  - swelling swollen
  - scar scarring
  - opacity opacification
  - degeneration degenerative
  - reduced decreased diminished depressed
  - increased elevated raised
  - old chronic remote
  - gas air
  - pneumothorax pneumothoraces
  - pancreas pancreatic
  - prostate prostatic
  - esophagus esophageal
  - lobe lobar
  - hilum hilar hila
  - ulna ulnar
  - ileum ileal
  - atrium atrial atria
  - body bodies
  - focus foci
  - sella sellar
  - aorta aortic
  - first 1st
  - second 2nd
  - third 3rd
  - fourth 4th
  - fifth 5th
  - sixth 6th
  - seventh 7th
  - eighth 8th
  - ninth 9th
  - tenth 10th
expansions:
  rul: right upper lobe
  rml: right middle lobe
  rll: right lower lobe
  lul: left upper lobe
  lll: left lower lobe
  ruq: right upper quadrant
  rlq: right lower quadrant
  luq: left upper quadrant
  llq: left lower quadrant
  bibasilar: bilateral base
  bibasal: bilateral base
  biapical: bilateral apex
  biatrial: left right atrium
  biventricular: left right ventricle
  lv: left ventricle
  rv: right ventricle
  rca: right coronary artery
  ica: internal carotid artery
  cca: common carotid artery
  eca: external carotid artery
  mca: middle cerebral artery
  aca: anterior cerebral artery
  sma: superior mesenteric artery
  ivc: inferior vena cava
  svc: superior vena cava
  cbd: common bile duct
  acl: anterior cruciate ligament
  pcl: posterior cruciate ligament
  mcl: medial collateral ligament
  lcl: lateral collateral ligament
  anterolateral: anterior lateral
  anteromedial: anterior medial
  anteroseptal: anterior septal
  posterolateral: posterior lateral
  posteromedial: posterior medial
  inferolateral: inferior lateral
  inferoseptal: inferior septal
  frontoparietal: frontal parietal
  frontotemporal: frontal temporal
  temporoparietal: temporal parietal
  thoracolumbar: thoracic lumbar
  lumbosacral: lumbar sacral
contrasts:
  - left right
  - type-a type-b type-c
  - left-to-right right-to-left
  - anterior posterior inferior superior lateral medial septal apical
  - upper middle lower lingula
  - proximal mid distal
  - internal external common
  - acute subacute chronic
  - partial complete full
  - solid cystic
  - simple complex
  - benign malignant
  - calcified noncalcified
  - displaced nondisplaced
  - obstructing nonobstructing
  - reversible fixed
  - reduced increased normal
  - frontal parietal temporal occipital cerebellar
  - frontal maxillary ethmoid sphenoid mastoid
  - cervical thoracic lumbar sacral
  - ascending descending transverse sigmoid
  - mitral tricuspid aortic pulmonic
  - atrium ventricle
  - systolic diastolic
  - flexor extensor
  - supraspinatus infraspinatus subscapularis biceps
  - axillary hilar mediastinal supraclavicular inguinal cervical mesenteric retroperitoneal
  - liver spleen kidney pancreas adrenal thyroid lung breast ovary uterus prostate bladder gallbladder
  - first second third fourth fifth sixth seventh eighth ninth tenth
