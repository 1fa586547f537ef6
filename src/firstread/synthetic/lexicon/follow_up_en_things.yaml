# Model-written. The notation is described in follow_up_shared.yaml.
frame: |
  3* {|||stable|unchanged|new|persistent|small|approximately|probable|residual|vague} <role_size> {||diameter} <role_site> <role_noun> <aside>
  2* {|stable|unchanged|small|large} {<role_site> <role_size> <role_noun>|<role_site> <role_noun>{,|} {measuring|of|,} <about> <role_size>} <aside>
  3* {there is|there is also|again seen is|additionally there is|we note|there has been development of} a {|small|moderate sized|large|subtle} {<role_site> <role_noun>|<role_noun> <role_place>}{,|} {measuring|which measures|that now measures|estimated at} <about> <role_size> <axis> <aside>
  3* {there is a|a|stable|in the interval, there is a new|there is an approximately|} <role_size> {||diameter|sized} <role_noun> <role_place> <aside>
  3* {there is a {<role_site> <role_noun>|<role_noun> <role_place>}|a <role_noun> <seen> <role_place>|the <role_site> <role_noun> {persists|is larger|is smaller}} ~ {this|this|it|today this} {measures|now measures|is} <about> <role_size> <axis> {||at its widest|on the frontal view|<was>}
  2* {|on the lateral view,|however,} <role_place>{,|} there is {identified |}a {<role_size> <role_noun>|{|more focal} <role_noun> {which measures|measuring} <about> <role_size>} <aside>
  2* {the|a|the known} <role_site> <role_noun> {measures|has increased slightly, now measuring|is smaller at|is unchanged at|is noted measuring|has gone from <size> to} <role_size> <aside>
  a <role_size> <role_noun> {has developed|is present|is suspected|is again noted|is partly obscured} <role_place> <aside>
  2* {target {lesion |}<n>|lesion <n>|T<few>|index lesion|#<few>}{:|.| -} {<role_noun> <role_place>|<role_site> <role_noun>}{,|:} {{current|now|today} <role_size>{,|;} {baseline|nadir|prior} <size>|{baseline|nadir|prior} <size>{,|;} {current|now} <role_size>|<role_size> ({baseline|nadir} <size>)} {|~ <total>}
  {of note is|attention is drawn to|the only finding is|also visible is|what looks like|findings include|there appears to be|I suspect} a <role_size> <role_site> <role_noun> <aside>
  the {largest|dominant|most medial|more inferior} <role_noun>{,|} <role_place>{,|} {is|comes to|has a diameter of|extends over|is estimated at} <about> <role_size> <aside>
  {interval {development|appearance|enlargement} of|no change in|continued presence of|slight decrease in} {a|the} <role_site> <role_noun>{, now| to|, at|, currently} <role_size> {|<was>}
  {<role_site> <role_noun>|<role_noun> <role_place>}{ (<role_size>)|: <role_size>| - <role_size>|, size <role_size>} {|<img>} {||, stable|, new}
  the <role_noun> <role_place>{, once|, formerly|, originally} <size>, {is now|has reached|is down to|today spans} <role_size>
  {a|the} <role_noun> of <about> <role_size> {lies|sits|projects|is located|is tucked} <role_place>{|, <gap> from the {midline|skin}}
  {the <role_site> <role_noun> is again {shown|evident}|a <role_noun> remains <role_place>} ~ {its {long axis|greatest dimension|width} is|maximum diameter|by my measurement it is|calipers give} <role_size>
  {two|several|a cluster of} {findings|foci|abnormalities}, {including|chiefly|most notably} a <role_size> <role_noun> <role_place>
total: "{sum of {|longest|target} diameters|sum of target lesions|SLD|total tumor burden|RECIST sum}{:| is|} {<age> mm|<age> mm|<decimal> cm} {|(baseline <age> mm)|, down <tens>%}"
aside: |
  8* {}
  2* <img> <tail>
  4* , {seen only on the {lateral|frontal|PA} view|not well seen on the lateral projection|of uncertain significance|best appreciated on the AP view|stable in appearance|new from the prior exam|incompletely evaluated here|more conspicuous than before|without definite calcification|likely chronic|uncorrected for magnification}
lung_size: <now>
chest_size: <size>
body_size: <size>
rib: "{anterior |posterior |posterolateral |}<side> {first|second|third|4th|5th|6th|7th|eighth|9th} rib"
lung_site: |
  3* <lobe>
  2* {<side> {apical|basilar|perihilar|midlung|lung|infrahilar|suprahilar|mid chest}|lingular|retrocardiac|<side> {upper|lower} lobe {anterior|posterior|superior|apical} segment|{lateral|medial|peripheral} <side> midlung}
lung_place: |
  3* <where>
  3* {{projecting over|overlying|superimposed on|projecting through} the <rib>|in the <side> {midlung|midlung zone|mid chest|lower hemithorax|upper lung field}{|| between the 5th and 6th ribs| near the heart border}|within one of the lung bases|at the <side> {apex|base}|over the lingula}
lung_noun: |
  6* <nod>
  3* {||calcified|noncalcified|uncalcified|cavitary|lobulated|peripheral} {mass|mass|granuloma|granuloma|nodule|mass lesion}
  3* {round|rounded|ovoid|oval|nodular|nodular|masslike|mass-like|nodule-like|spiculated|well-circumscribed|vague nodular} {opacity|density|opacity|density|shadow|focus}
chest_site: "{<lung_site>|<side>-sided|<side> apical|<side>}"
chest_place: <lung_place>
chest_noun: |
  5* {||residual|loculated|tiny|thin} {pneumothorax|pneumothorax|hydropneumothorax|pleural air collection}
  4* {|ovoid|focal|round|thin-walled} {lucency|bulla|bleb|air cyst|pneumatocele|lucent area|emphysematous space|air-fluid level}
  4* {pleural {effusion|thickening|plaque|cap|fluid collection|calcification}|empyema|hemothorax|linear scar|band of atelectasis|surgical clip|staple line|fiducial marker|bullet fragment|metallic foreign body|embolization coil|dilated bronchus|catheter fragment|skin fold|rib {callus|lesion|exostosis}|bone island|nipple shadow|ECG lead|button artifact|fat pad|eventration|radiation port|chest wall defect|endobronchial valve|wire loop|loop recorder}
  2* <distractor>
  2* {mucus plug|bronchocele|pleural rind|subcutaneous emphysema pocket|chest tube tract|suture line|pleural separation|gas collection|hernia sac|rib fracture fragment|costochondral calcification|azygos fissure|BB pellet|shrapnel fragment|pacemaker generator|port reservoir|drain segment|cement embolus|paraseptal cyst|honeycomb cyst|fissural fluid|parenchymal band|radiolucent band|hair braid artifact|jewelry artifact}
body_site: "{|<side> }{thyroid|adrenal|renal|hepatic|splenic|breast|axillary|cervical|humeral|femoral|scapular|iliac|pelvic|ovarian|adnexal|parotid|frontal lobe|temporal lobe|parietal lobe|occipital lobe|cerebellar|caudate lobe|paraspinal|mediastinal|paratracheal|retroperitoneal|mesenteric|omental|inguinal|gluteal|scalp|testicular|prostatic|pancreatic|gastric|vertebral|sternal|clavicular|upper quadrant|supraclavicular|subcutaneous|orbital|sellar}"
body_place: |
  <elsewhere>
  4* {in|within|projecting over|overlying|arising from} the {<side> {humeral head|proximal humerus|glenoid|scapula|clavicle|femoral neck|acetabulum|iliac wing|tibia|distal radius|kidney|renal pelvis|ureter|ovary|groin|thigh|flank|upper quadrant|lower quadrant|neck|piriform sinus|maxillary sinus|submandibular gland|frontal lobe|temporal lobe|thalamus|hepatic lobe|ventricle|atrium|psoas|testis}|mid abdomen|upper abdomen|epigastrium|gallbladder|porta hepatis|dome of the liver|pancreatic head|stomach|duodenum|cecum|sigmoid colon|rectum|mesentery|bladder|uterus|prostate|sacrum|T<n> vertebral body|sternum|posterior mediastinum|distal esophagus|soft tissues of the neck|vallecula|larynx|pituitary|pons|abdominal wall|aortic arch}
body_noun: |
  4* {||round|calcified|ovoid|lobulated|solid|ill-defined} {nodule|mass|lesion|density|opacity|calcification|nodular density|lucency|focus}
  4* {cyst|abscess|hematoma|seroma|collection|stone|calculus|polyp|diverticulum|aneurysm|pseudoaneurysm|thrombus|infarct|hemorrhage|ulcer|erosion|defect|laceration|contusion|lipoma|fibroma|hemangioma|adenoma|schwannoma|meningioma|enchondroma|osteophyte|ossicle|loose body|phlebolith|foreign body|lymph node|nodal mass|metastasis|implant|lytic lesion|sclerotic focus|filling defect|fluid pocket|gas bubble|deposit|granuloma|tumor|outpouching|soft tissue swelling}
  2* <distractor>
  3* {fibroid|follicle|endometrioma|dermoid|hydrocele|varicocele|urinoma|lymphocele|biloma|pseudocyst|angiomyolipoma|myelolipoma|splenule|appendicolith|fecalith|bezoar|hernia|stricture|fistula|varix|plaque|dissection flap|vegetation|myxoma|thymoma|goiter|sialolith|mucocele|cavernoma|glioma|hygroma|syrinx|disc protrusion|Schmorl node|osteochondroma|osteoma|geode|sequestrum|ganglion|tear|bursa|spur|avulsion fragment|fibroadenoma|keloid|neurofibroma}
structure: |
  {esophagus|distal esophagus|stomach|cecum|transverse colon|sigmoid|appendix|small bowel|jejunum|ileum|rectum|gallbladder|pancreatic duct|portal vein|splenic vein|renal pelvis|ureter|bladder wall|endometrium|uterus|prostate|liver|<side> kidney|<side> ovary}
  {aortic {knob|arch|annulus}|abdominal aorta|iliac artery|azygos vein|SVC|<side> pulmonary artery|left atrium|right ventricle|septum|pericardium|cardiac silhouette|mediastinum|vascular pedicle|paratracheal stripe|thymus|tracheal lumen|main bronchus|retrosternal space|spinal canal|disc space|third ventricle|optic nerve sheath|prevertebral soft tissue|joint space|coracoclavicular distance|Achilles tendon}
shift: "{displacement|distraction|overriding|shortening|depression|step-off|diastasis|retropulsion|subluxation|translation|impaction|height loss|angular offset|widening|retrolisthesis}"
device: "{PICC|central line|port catheter|tracheostomy tube|chest tube|pigtail drain|nasogastric tube|dialysis catheter|pacing lead|balloon pump|stent|Swan-Ganz catheter}"
other_size: |
  30* <chest_frame>
  26* <body_frame>
  6* {the <structure> {<measures>|is {dilated|distended|thickened|enlarged}{,|} {to|up to|measuring}|is normal at} <size>|{dilated|distended|thickened|prominent|patulous} <structure>{,|} {up to|measuring|of} <size>} {|<axis>|, with an air-fluid level|<was>}
  2* {there are|multiple|several} {air-filled|fluid-filled|dilated|stacked} {loops of {small |}bowel|bowel loops|bile ducts|varices|collaterals}{, the largest| ~ the largest| which} {measuring|measure up to|reaching} <size> <axis>
  3* {|oblique|comminuted|transverse} <side> {humeral neck|clavicle|rib|radial|femoral|scapular|sternal} fracture{,|} with {<about> <gap> {of |}<shift>|<shift> of <about> <gap>} {|of the distal fragment}
  3* the <device> {has been {withdrawn|advanced|pulled back}|shows {interval retraction|migration|an interruption|a kink} of|should be {retracted|advanced}|has a tip lying short by} <about> <gap>
  3* {|small|residual} <side> {apical |}pneumothorax{,| is seen,| has increased,} {measuring|now measuring|with the pleural line} <about> <gap> {from the {|thoracic|lung} apex|from the chest wall|at the apex|in maximal thickness|of pleural separation}
  3* <total>
entry: "{{RUL|RML|RLL|LUL|LLL|lingula}|<lobe>}{|:|,} <now> {|(<n>/<image>)|(<n>:<image>)|<img>}"
nodule: |
  44* <lung_frame>
  6* {nodules|pulmonary nodules|lung nodules|nodule list|solid nodules}: <entry>{;|,} <entry>{|; <entry>|; <entry>; <entry>} {|~ all {solid|stable|unchanged}}
  2* {there are {2|two|several}|multiple|bilateral} {masses|round opacities|nodular densities|cavitary masses} {in the <side> {chest|lung}|throughout the lungs}{,| ~} {the |}largest {|<lung_place>} {measuring|measures} <about> <now>
  2* {no change in the|stable} <now> <lung_noun> <lung_place> ~ the <size> <located> {is no longer visible|has cleared|was resected}
  2* {there is a|a} <now> <lung_site> <lung_noun> {and|with|next to|as well as} a <size> <chest_noun>
no_nodule: |
  4* {<interval_adj> {|interval|follow-up} {scan|study|CT}|surveillance|referred|imaging requested|patient sent} {for|because of} a <size> <lung_site> nodule {|found {during an admission|at screening|on an outside study|incidentally <ago>}}
  3* {INDICATION|CLINICAL HISTORY|Reason for referral|Clinical question|Background}: {|<age>-year-old with a|smoker with a|previous|recheck} <size> <lung_site> <lung_noun>{|, assess for growth|, ? change}
  3* {postoperative changes {from|after}|staple line from|scarring following|status post|interval} {wedge resection|excision|segmentectomy|VATS removal} of {the|a} <size> <lung_site> <lung_noun> {|~ no recurrence}
  2* {the question of a|concern for a|the referral mentions a|an outside report described a} <size> <lung_site> <lung_noun> ~ {nothing is seen there now|the area is clear today|no such finding is present}
  2* the <size> <lung_noun> <lung_place> {has melted away|is not apparent today|was taken out at surgery|has fully regressed|can no longer be found}
maskable: "likely appears appear probably represents border angle field size appearance aspect contour silhouette within noted seen present small mild there"
