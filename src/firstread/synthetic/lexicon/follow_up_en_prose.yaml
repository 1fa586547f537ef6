# Model-written. The notation is described in follow_up_shared.yaml.
view: "{{oblique|shallow oblique|lordotic|decubitus|expiratory|bone detail|flexion and extension} {images|views|films|radiographs}|rib {series|films|detail views}|nipple marker {films|views|radiographs}|dedicated {views|radiographs} of the {shoulder|ribs|spine|sternum}|low kV chest radiograph|cross-sectional imaging|chest fluoroscopy|abdominal series|contrasted CT of the chest|CT of the chest, abdomen, and pelvis|chest CTA}"
exam: |
  3* <view>
projection: "{lateral|AP|PA|frontal|oblique|decubitus|portable AP|PA and lateral} {view|view|projection|film|image|radiograph}"
measure_taken: |
  3* {clinical correlation|correlation with {symptoms|physical examination|point tenderness|laboratory values|smoking history|pathology}|{surgical|orthopedic|vascular|ENT|cardiology|interventional radiology|oncology|dermatology} {consultation|referral|opinion}|direct {inspection|visualization}|endoscopy|thoracentesis|drainage|aspiration|diuresis|antibiotic therapy|smoking cessation|pulmonary function testing|tuberculin testing|urinalysis|genetic counseling|conservative management|immobilization|tumor board discussion|retrieval of old records|close observation|lipid management|excision|cystoscopy}
  {repositioning|retraction|advancement|removal|exchange} of the <device> {|into the {SVC|stomach|right atrium}|out of the azygos vein}
  <distractor> {|testing|review|therapy}
purpose: "{||to exclude {neoplasm|infection|fracture|malignancy|<distractor>}|as {neoplasm|metastasis|<distractor>} is possible|given the <finding>|of the {chest|thorax|abdomen}|through the radiology department|with attention to the <structure>}"
lead_in: "{this {is|may be} {pleural based|artifact|scarring|a nipple shadow}|neoplasm is not excluded|findings are {nonspecific|concerning for malignancy}|not {seen|localized} on the <projection>|seen on the <projection> only|the <finding> is indeterminate|<body_site> lesion, incompletely imaged|the <modality> shows <finding>|<body_noun> <body_place>}"
advice: |
  9* <lead_in>{ ~| ~|,|;} {a |}<rec> <contrast> {<advised>|may be of benefit|could be performed|would be useful|is the {appropriate|logical|best} next step} <why>
  5* <lead_in>{ ~|,| and} {<advise>|would benefit from|correlate with} {a |}<rec> <contrast> <why>
  3* <next> {|<within>} {is the {appropriate|best|preferred|usual} {next step|course|option}|is the way forward|is what I advise|is the test of choice}
  4* {|nonemergent|outpatient|elective} <rec> {can|would|will|should} {determine|show|establish|tell} {whether it is {solid|cystic|real|enhancing}|its nature|the extent}{|,} and is {recommended|advised|suggested} {|~ <modality> is otherwise {negative|normal}}
  5* <exam1> {would be {unreliable|insensitive|premature|excessive}|has no role|is of no use|is too insensitive|offers little} {|for a {nodule|lesion} this small|at this size|here} ~ {<advise> ⟦3<exam2>⟧ {|<within>}|⟦3<exam2>⟧ {|<within>} {<advised>|is the appropriate next step}}
  3* {<advise> <next>|<next> <advised>} {once|when|after} {treatment ends|antibiotics are finished|the patient is stable|diuresis|symptoms settle}
  2* {<advise> <next>|<next>} at {⟦23⟧ and {at |}{6|9|12}|⟦26⟧ and {at |}{12|18|24}|⟦23⟧, 12 and 24} months
  2* <advise> {|a} XXXX ⟦3{chest radiograph|CT|CT of the chest|chest x-ray|MRI|radiographs}⟧ <why>
  2* <advise> {a |}XXXX {|chest|of the chest} in <wait>
  3* {<advise> <measure_taken> and <rec>|<advise> <rec> and <measure_taken>|<advise> ⟦3<view>⟧} <why>
  2* {to {clarify|settle|sort out} this|for a definitive answer|if further workup is desired|when the patient is able|before {biopsy|surgery}}, {a |}<rec> {<advised>|can be done|is the one to order}
  2* {it is worth|we suggest|I would advise|there is merit in} {repeating|obtaining|arranging|booking|adding} {a |the |}<rec> {|<within>} <why>
  2* {keep under surveillance|watchful waiting|interval reassessment|conservative management|routine recall} {with|by} <rec> <within>
  {the next {look|check|assessment}|reassessment|restaging} {should be|ought to be|will be} {<within>, {by|with|using} <rec>|{by|with} <rec> <within>}
  {after|following} {the <event>|<period> of therapy}, <next> {<within> |}<advised>
no_advice: |
  14* {|<lead_in> ~} {{<advise>|would benefit from} <measure_taken>|<measure_taken> <advised>} <purpose>
  6* {|<lead_in>{ ~|,}} {{<advise>|this would benefit from|further evaluation with} {|a|a dedicated} XXXX {||chest|thorax|of the chest|chest, abdomen and pelvis|with contrast}|{|a} XXXX {|chest|abdomen|of the thorax} <advised>} <purpose>
other_exam: |
  4* {the {examination|study} {consists of|comprises|includes} {<exam>|<view>|frontal and lateral radiographs of the chest}|{a single|one} <projection> of the {chest|abdomen|shoulder} {was obtained|is submitted|is reviewed}|<view> were {obtained|acquired|submitted}}
  5* {the <finding>|this|the density} {is {only|best|not|not well|also} {seen|visualized|appreciated} on|may be {artifact|overlap} on|could be obscured on|should not be mistaken for a mass on} the <projection>
  2* {the <projection> {is limited by {motion|rotation|the arms}|shows <finding>|is unremarkable}|<modality> is otherwise {negative|normal}}
  2* {this was {found|picked up|first noticed} on|the patient comes after|the request follows|history of an abnormal} <exam> {|done elsewhere|for <problem>}
  {<exam> is {more|less} sensitive than <exam> in general, and both have been done|images from the <exam> were {fused|reformatted|archived}|consent for <exam> was obtained}
other_time: |
  4* {<located>|<finding>} {with|showing} {growth|enlargement|doubling|progression|no change} {in|within|over} {|only|just} <interval>{|, suspicious for malignancy|, likely neoplastic}
exam_date: "{exam date|date of {examination|study|scan}|study date|date|examined|performed}: <date>"
comparison: |
  7* <exam_date> ~ {|<other_exam> ~|INDICATION: <problem> ~} {<compare_heading> <listed>|compared with <old>}
  2* {going back to|judged against|set beside|with reference to|as against|unlike} <old>, {the <finding> {looks the same|is less obvious|is more extensive}|little has changed}
other_date: |
  4* {next {screen|screening|scan|round|mammogram|review}|recall|rescreening} {due|is due|due by|planned for|expected|date:} <date>
  2* {{smoking cessation|quit|enrollment|diagnosis|transplant} date {given as|recorded as|:} <date>|baseline screening examination ~ <exam_date>}
  3* <exam_date>
section: "{FINDINGS|IMPRESSION|Lungs|Pleura|Mediastinum|Heart and vessels|Bones|Other findings|Airways|Report|CONCLUSION}:"
aside_from_the_chest: |
  3* the <structure> {is {unremarkable|normal in caliber|within normal limits|not well assessed|partly included|mildly prominent|stable in appearance}|shows no {abnormality|wall thickening|focal lesion}}
  2* {no|there is no|without evidence of} {hydronephrosis|ascites|free air|bowel obstruction|biliary dilatation|intracranial hemorrhage|midline shift|joint effusion|acute fracture|dislocation|canal stenosis|marrow edema|diverticulitis|abnormal enhancement|venous thrombosis}
  2* {mild|moderate|chronic|diffuse|longstanding} {fatty infiltration of the liver|colonic diverticulosis|facet arthropathy|osteopenia|small vessel ischemic change|renal cortical scarring|pancreatic atrophy|sinus mucosal thickening|rotator cuff tendinopathy|aortoiliac atherosclerosis} {|is noted|is again present}
  {the gallbladder is surgically absent|the bowel gas pattern is nonobstructive|alignment is anatomic|gray-white differentiation is preserved|images were reviewed in soft tissue and bone windows|the patient tolerated the procedure|I agree with the resident's interpretation|dose reduction techniques were used}
