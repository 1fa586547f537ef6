# Model-written. The notation is described in follow_up_shared.yaml.
spellings: |
  edema oedema
  esophag oesophag
  imeter imetre
  tumor tumour
  follow-up followup
  characteriz characteris
  visualiz visualis
  ground-glass groundglass
heading: "{FINDINGS|Findings|IMPRESSION|Impression|CONCLUSION|Opinion|Report|Summary|Comment|CHEST|Interpretation}"
point: .
size: |
  2* {two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|fourteen|fifteen|eighteen|twenty-two}{ millimeters| millimeters| mm|-millimeter| millimetres}
  2* {<whole> millimeters|<decimal> centimeters|<whole>-mm|<decimal>-cm|<whole> by <whole> mm|<decimal> by <decimal> cm|{2 to 3|3 to 4|4 to 6|5 to 7} mm|{one centimeter|two centimeters|three centimetres|one point five centimeters}}
  {<whole> MM|.<few> cm|<decimal> CM|<whole> x <whole>mm|<whole> millimeter|<decimal> centimeter|<whole> x <whole> millimeters}
month: "{January|February|March|April|May|June|July|August|September|October|November|December}"
mon: "{Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Sept|Oct|Nov|Dec}"
ordinal: "{1st|2nd|3rd|<teen>th|4th|5th|7th|9th|21st|22nd|23rd|25th|30th}"
date: |
  5* <mm>/<dd>/<year>
  2* <n>/<day>/<year>
  2* {<n>/<day>|<mm>/<dd>|<dd>/<mm>}/<yy>
  2* <dd>/<mm>/<year>
  5* <iso>
  5* <month> <day>, <year>
  4* <day> <month> <year>
  2* {<mon>{|.} <day>{,|} <year>|<day> <mon> <year>|<dd>-<mon>-{<year>|<yy>}}
  {<month> <ordinal>{,|} <year>|<ordinal> {of |}<month> <year>}
  {<dd>.<mm>.<year>|<mm>-<dd>-<year>|<year>/<mm>/<dd>}
  2* {<month> <year>|<month> <year>|<mon> <year>|<mm>/<year>|<month> of <year>|<year>|<month> <day>}
interval: |
  10* {3|3|6|6|12|12|2|4|9|18|24} months
  4* {three|six|twelve|two|four|nine|eighteen} months
  5* {3-6|6-12|3 to 6|6 to 12|18-24|2-3|1-3|4-6|9-12|12-18|3–6|6 - 12|three to six|six to twelve|two to three} months
  4* {one year|1 year|a year|2 years|two years|one month|1 month|1-2 years|3 years|five years}
  3* {2|4|6|6|8|12|4-6|6-8|4 to 6|6 to 8|8-12|six|four|eight|six to eight|four to six|twelve} weeks
  {half a year|a year and a half|3 mo|6 mo|12 mos|6mo|1 yr|6 wks|6 mths|90 days|30 days|10 days|48 hours|one week|a month|6 months to 1 year|3 or 4 months}
interval_adj: |
  4* {3|6|12|3|6|1|2|4|9|18|three|six|twelve|3-6|6-12|3- to 6|6 to 12}{-| }month
  {1|one|2|two}{-| }year
  {4|6|8|six|6-8}{-| }week
period: |
  3* <interval>
  {<few> {days|weeks|months|years}|<tens> months|two years|2 years}
ago: "{<few> {days|weeks|months|years}|{two|three|six|four|nine} {days|weeks|months|months|years}|one {year|month|week}|a year|<teen> months} {ago|ago|ago|earlier|prior}"
side: "{right|left}"
lobe: |
  6* {right upper|right middle|right lower|left upper|left lower} lobe
  2* {RUL|RML|RLL|LUL|LLL}
  3* {<side> {apex|lung apex|lung base|base|lung|midlung|mid lung|upper zone|mid zone|lower zone|upper lung}|lingula|middle lobe}
where: |
  8* {in|in|in|within} the <lobe>
  in the {apical|posterior|anterior|superior|lateral basal|posterior basal|apicoposterior|medial} segment of the <side> {upper|lower} lobe
  {along|abutting|adjacent to} the {minor fissure|<side> major fissure|<side> oblique fissure|horizontal fissure|<side> costal pleura}
  {at the <side> {apex|lung base}|in the periphery of the <lobe>|projecting over the <lobe>|in the <side> perihilar region|posteriorly in the <lobe>|overlying the <side> {4th|5th|sixth} rib}
  {in the <side> {upper|lower} lobe {laterally|medially|anteriorly}|of the <lobe>|in the <lobe> near the {hilum|fissure|diaphragm}|over the <side> {heart border|hemidiaphragm|costophrenic angle}|in the retrocardiac lung|on the <side>, in the {upper|lower} lobe|high in the <side> lung|in segment {6|8|10} of the <side> lung}
kind: |
  5* {|||solid|solid}
  5* {part-solid|subsolid|ground-glass|ground glass|calcified|noncalcified|non-calcified|spiculated|lobulated|subpleural|perifissural|juxtapleural|cavitary|well-circumscribed|ill-defined|irregular|round|solitary|indeterminate|peripheral|semisolid|smooth|tiny|small|pleural-based|solid noncalcified|fat-containing|centrilobular}
  {uncalcified|densely calcified|poorly defined|discrete|oval|triangular|polygonal|intrafissural|peribronchial|faint|dense|smoothly marginated|partially calcified|pure ground-glass|nonsolid|dominant|suspicious|benign-appearing}
lump: |
  10* nodule
  4* {pulmonary|lung} nodule
  3* {nodular opacity|nodular density|micronodule|granuloma|calcified granuloma|lung mass|pulmonary mass|pulmonary metastasis|nodular focus|lung lesion|GGN|SPN|pulmonary nodular opacity}
  {{focal|rounded|round} {opacity|density}|soft tissue nodule|parenchymal nodule|nodular lesion|coin lesion|hamartoma|lung cancer|mass|metastasis|ground-glass nodule|nodularity}
nod: <kind> <lump>
nods: "{|||bilateral|solid|calcified|small|noncalcified|subpleural|ground-glass} {nodules|pulmonary nodules|pulmonary nodules|lung nodules|micronodules|granulomas|granulomata|nodular opacities|pulmonary metastases}"
located: |
  3* <nod> <where>
  2* <kind> <lobe> <lump>
  {<lobe> {mass|lesion|tumor}|mass in the <side> {upper|lower} lobe}
img: |
  10* {}
  3* {(series <n>, image <image>)|(image <image>)|(<n>:<image>)|(<n>/<image>)|on image <image>|(se <n>, im <image>)|on series <n> image <image>|(image <image> of series <n>)|(S<n> I<image>)|, slice <image>,}
about: "{|||||||approximately|about|roughly|approx.|up to|around}"
axis: "{|||||||in diameter|in greatest dimension|in long axis|in maximal diameter|in size|in mean diameter|across|in the axial plane}"
measures: "{measures|measures|measures|is|measuring|is measured at|spans|reaches} <about>"
seen: "{is seen|is noted|is present|is identified|is again seen|is demonstrated|is visualized|was detected|was observed|noted|persists|is redemonstrated}"
today: "{now|now|today|currently|on the current study|on this examination|on today's scan|at present}"
formerly: "{previously|previously|previously measuring|previously measured|was|formerly|prior|prev.|prior measurement|before|earlier|last time|at baseline|initially|originally}"
sign: "{has a smooth margin|is spiculated|is stable|has grown|is again seen|is smaller|is unchanged|has enlarged|is indeterminate|was re-evaluated|persists}"
modality: |
  6* {CT|CT|chest CT|CT chest|CT scan|radiograph|chest radiograph|chest x-ray|MRI|PET/CT|ultrasound|CXR}
  4* <exam>
study: |
  3* <modality>
  2* {study|exam|examination|scan|imaging|film|images}
earlier: "{prior|prior|previous|earlier|last|most recent|outside|baseline|comparison|preceding|||}"
exam: |
  8* {CT|chest CT|chest CT|CT chest|CT of the chest|CT scan|CT thorax|CT scan of the chest|CT of the thorax|thoracic CT|chest CT scan|computed tomography}
  6* {low-dose|low dose|noncontrast|non-contrast|unenhanced|contrast-enhanced|thin-section|high-resolution|dedicated|diagnostic|noncontrast low-dose|low-dose screening} {chest CT|chest CT|CT|CT chest|CT of the chest}
  2* {HRCT|LDCT|HRCT of the chest|CTPA|CT pulmonary angiogram|CT angiography|CTA of the {chest|aorta|neck}|coronary CT angiography|CT urogram|CT colonography|CT enterography|adrenal protocol CT|triple-phase liver CT|renal mass protocol {CT|MRI}|pancreatic protocol CT|ECG-gated CT aortogram}
  2* {||contrast-enhanced |noncontrast }{CT of the <part>|<organ> CT|CT {abdomen and pelvis|abdomen/pelvis|head|neck}}
  5* {|||contrast-enhanced |dedicated |multiphase |gadolinium-enhanced }{MRI|MRI of the <part>|MRI of the <part>|<organ> MRI|<organ> MRI|<organ> MR|MRI {brain|liver|abdomen|spine}|MR imaging|magnetic resonance imaging}
  {MRCP|MR angiography|MRA of the <part>|cardiac MRI|cardiac MR|breast MRI|multiparametric prostate MRI|chemical shift MRI|MRI/MRCP|MR enterography|MR arthrogram}
  4* {PET/CT|PET/CT|PET-CT|PET CT|FDG PET/CT|FDG-PET|PET scan|PET|whole-body PET/CT|18F-FDG PET-CT|PSMA PET|DOTATATE PET/CT|positron emission tomography}
  5* {|||targeted |dedicated }{ultrasound|{thyroid|thyroid|renal|abdominal|pelvic|liver|breast|neck|scrotal|right upper quadrant|transvaginal|carotid Doppler|venous Doppler|axillary|chest} {ultrasound|ultrasound|ultrasound|US|sonography|sonogram|ultrasonography}|ultrasound of the {thyroid|thyroid gland|kidneys|neck|liver|gallbladder|<side> breast|abdomen}}
  2* {echocardiography|echocardiogram|transthoracic echocardiogram|transesophageal echocardiography|echo|TTE|mammography|mammogram|diagnostic mammogram|bilateral diagnostic mammography|breast tomosynthesis}
  2* {bone scan|bone scintigraphy|whole-body bone scan|nuclear medicine bone scan|V/Q scan|ventilation-perfusion scan|HIDA scan|thyroid scintigraphy|SPECT/CT|sestamibi scan|myocardial perfusion scan|DXA|DEXA scan|bone densitometry}
  5* {chest radiograph|chest radiographs|chest x-ray|chest X-ray|chest radiography|CXR|radiograph|radiographs|PA and lateral chest radiographs|PA and lateral views|two-view chest radiograph|lateral decubitus radiograph|rib series|apical lordotic view|upright chest film|plain films|{radiographs|x-rays} of the <part>|{shoulder|abdominal|wrist|rib|thoracic spine} radiographs}
  {barium swallow|esophagram|fluoroscopy|fluoroscopic sniff test|upper GI series|catheter angiography|venography|skeletal survey|videofluoroscopic swallow study}
  2* {{thin-slice|volumetric|ultra-low-dose|limited|prone|expiratory|dual-energy|multiphasic|staging|quantitative} {CT|chest CT|thoracic CT}|high-resolution computed tomography|low-dose computed tomography of the chest|CT venogram|cardiac CT|CT myelogram|CT KUB|CAT scan|coronary calcium CT|CT chest/abdomen/pelvis|contrast-enhanced ultrasound|duplex ultrasound of the {legs|carotids|aorta}|ultrasound elastography|MR venography|whole-body MRI|pituitary MRI|brachial plexus MRI|{gallium|MIBG|octreotide|radioiodine uptake|renal|lung perfusion|white cell} scan|stress echocardiogram|{oblique|decubitus|expiratory|spot compression} views|frontal and lateral radiographs|portable chest radiograph|lateral view|KUB|cystogram|small bowel follow-through|digital subtraction angiography|screening mammogram}
part: "{abdomen|abdomen and pelvis|liver|brain|thoracic spine|lumbar spine|cervical spine|neck|pelvis|pancreas|kidneys|adrenal glands|chest|<side> shoulder|<side> hip|chest, abdomen and pelvis|mediastinum|head|<side> knee}"
organ: "{abdominal|liver|hepatic|brain|adrenal|renal|pelvic|neck|spine|cardiac|pancreatic|head|thoracic spine|chest}"
contrast: "{||||||||with contrast|without contrast|with and without contrast|with IV contrast|without intravenous contrast|w/o contrast}"
problem: |
  3* {pneumonia|a persistent cough|hemoptysis|chest pain|dyspnea|weight loss|fever|shortness of breath|night sweats|wheezing|back pain|hoarseness}
  {fatigue|productive cough|pleuritic pain|dysphagia|syncope|palpitations|leg swelling|abdominal pain|recurrent infections|hypoxia}
disease: "{lung cancer|breast cancer|colon cancer|melanoma|lymphoma|sarcoidosis|COPD|tuberculosis|renal cell carcinoma|COVID-19|pulmonary embolism|heart failure}"
finding: |
  3* {opacity|consolidation|pleural effusion|nodule|atelectasis|scarring|lymphadenopathy|cardiomegaly|emphysema|pneumothorax|mediastinal widening|hilar prominence|compression fracture|ground-glass opacity|fibrosis|hiatal hernia|liver lesion|adrenal nodule}
  {infiltrate|pleural thickening|bronchiectasis|cavitation|hilar fullness|aortic ectasia|rib lesion|interstitial prominence|apical density|tracheal deviation|renal lesion|volume loss}
filler: |
  {the |}{lungs are clear|heart size is normal|mediastinal contours are unremarkable|central airways are patent|osseous structures are intact|upper abdomen is unremarkable|trachea is midline|thyroid is normal}
  no {pleural effusion|pneumothorax|focal consolidation|acute abnormality|lymphadenopathy|pulmonary embolism|pericardial effusion}{| or edema| is seen}
  {mild|moderate|severe|stable|minimal} {centrilobular emphysema|bibasilar atelectasis|cardiomegaly|degenerative change of the spine|coronary calcification|bronchial wall thickening|apical scarring|interstitial edema}
  {there is |}{patchy|new|persistent|ill-defined|dense} {consolidation|airspace opacity|ground-glass opacity|infiltrate} <where>{|, likely infection|, concerning for pneumonia|, possibly atelectasis}
  {indeterminate|suspicious|new|small|probable} {<located>|liver lesion|renal mass|thyroid nodule|adrenal lesion|sclerotic bone lesion|breast asymmetry|mediastinal mass}
  {Lung-RADS {2|3|4A|4B}|BI-RADS 3|TI-RADS 4|ejection fraction <age>%|DLP <image> mGy.cm|<age> mL of contrast was given|old fractures of ribs <few> and <n>|T<n> wedge deformity|<age>-year-old {man|woman} with <problem>|<tens> pack-year smoking history}
  {the cardiomediastinal silhouette is within normal limits|pulmonary vascularity is normal|low lung volumes with bronchovascular crowding|the lungs are hyperinflated with flattened diaphragms|the aorta is tortuous and calcified|sternotomy wires are intact|no acute bony abnormality|the costophrenic angles are sharp|surgical clips project over the <side> axilla|there is no free air under the diaphragm|no acute cardiopulmonary disease}
  {{small|moderate|trace} <side> pleural effusion with adjacent atelectasis|{subpleural reticulation|traction bronchiectasis|mosaic attenuation|tree-in-bud nodularity} in both lower lobes|post-treatment changes in the <lobe>|hepatic steatosis|the adrenal glands are normal|no enlarged mediastinal or hilar lymph nodes|motion limits evaluation of the bases|{HISTORY|INDICATION}: {<problem>|<disease>|lung cancer screening}}
addendum: |
  5* {ADDENDUM|Addendum}{:|:|:| -|.}
  2* {ADDENDUM|Addendum|Amendment} {(<date>)|<date> <clock>|dated <date>|by <doctor> on <date>|#1}:
  2* {CORRECTION|Correction|Amended report|*** ADDENDUM ***|Erratum|Supplementary report|Update|Revised impression|Late entry|Additional note}:
  {Addendum to the report above|ADDENDUM REPORT|Post-script|Note added later|Second read|Attending addendum|Revision|Amendment}:
review: "{||||on further review,|on second reading,|after discussion with <doctor>,|after multidisciplinary review,|owing to a dictation error,|on review with a colleague,}"
idle_addendum: |
  2* ¶<addendum> {findings|results|these recommendations} {were|} {discussed with|called to|communicated to|phoned to} {<doctor>|the referring physician|the ward} {on <date>|at <clock> on <date>|at <clock>|by telephone}{| ~ no change to the report| ~ the recommendation stands}
  ¶<addendum> {the {report|impression|recommendation|measurement} {is unchanged|stands|remains the same}|{a typographical error|the laterality|the patient's age|the contrast dose} {has been|was} corrected|there is also {a small hiatal hernia|an old rib fracture}|the {effusion|rib fracture} is on the left, not the right}
  ¶<addendum> {also noted is a <size> <thing>|the {renal cyst|thyroid nodule|aorta|lymph node} measures <size>, not <size>|the {biopsy|surgery} was on <date>, not <date>|the clinic visit is in <interval>, not <interval>|the {biopsy|clinic appointment|surgical referral} {is cancelled|is no longer needed}}
title: |
  6* {|||||Exam: |Examination: |Study: |Procedure: }<exam> <contrast>{|||||||, follow-up|, surveillance|, staging}{||||, <date>| <date>| - <date>}
  3* {CT|CT|XR|MRI|CTA|PET/CT} {chest|thorax|of the chest|chest, abdomen and pelvis|abdomen} <contrast>{||||, <date>}
under_title: |
  2* {|}
  4* {INDICATION|Indication|HISTORY|History|CLINICAL HISTORY|Reason for exam|Clinical details|CLINICAL INFORMATION}: {|<age>-year-old with |<age>-year-old {man|woman} with |patient with }{cough|dyspnea|chest pain|weight loss|fever|hemoptysis|a smoking history|recurrent pneumonia|treated lymphoma|abdominal pain|fatigue}{.|.| and {wheeze|night sweats|fever}.|. {Rule out|Query|Evaluate for|Assess for} {malignancy|embolism|infection|progression}.}
  {TECHNIQUE|Technique}: {Axial images were obtained.|Helical acquisition with reformats.|Standard protocol.}
