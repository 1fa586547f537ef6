# Model-written. The notation is described in follow_up_shared.yaml.
when: "{on <prior>|on the <earlier> <study>|on the <study> {of|from|dated} <prior>|previously|previously|before|on the prior|at baseline|⟦1<ago>⟧|in ⟦1<year>⟧}"
was: |
  4* , <formerly> <size>
  3* (<formerly> <size>)
  2* , {compared with|compared to|versus|vs.|up from|down from|increased from|decreased from|as against|from} <size> {|<when>|<when>}
  (<size> <when>)
  , {having measured|where it measured|and measured|which measured|and was} <size> <when>
  ~ {it|this} {measured|was|had measured} <size> <when>
  ~ {previously|on the <earlier> <study>|on <prior>|at the last examination,} it {measured|was} <size>
  , {an increase|a decrease|growth|a change} of <gap> {|since <prior>}
  , <gap> {larger|smaller|more|less} than {before|<when>}
tail: |
  9* {}
  5* <was>
  2* , {unchanged|stable|likely benign|new|suspicious for malignancy|indeterminate|not previously seen|likely a granuloma|probably inflammatory|as before|previously obscured|unchanged from prior}
  2* , {stable|unchanged|new} {since <prior>|for <period>|from the <study> of <prior>|over <period>}
  2* , {|located |lying }<gap> {from|below|above|deep to|away from} the {pleura|carina|fissure|pleural surface|hilum|diaphragm|staple line|chest wall}
  {, with a wall thickness of <gap>|, seen on <slice> slices|, below the <limit> threshold|, and a <size> <thing>|; the <thing> measures <size>| with a <size> {hilar|subcarinal} lymph node}
thing: |
  4* {thyroid|<side> thyroid|<side> thyroid lobe|hypodense thyroid|adrenal|<side> adrenal|<side> breast|subcutaneous|skin|hepatic|splenic|renal|parotid|chest wall|peritoneal|calcified thyroid} nodule
  2* {|calcified|enlarged} {mediastinal|subcarinal|<side> hilar|paratracheal|axillary|precarinal|supraclavicular|AP window|prevascular|internal mammary} {lymph node|node}
  2* {renal cyst|hepatic cyst|liver lesion|adrenal adenoma|gallstone|renal calculus|hemangioma|sclerotic bone lesion|breast mass|pancreatic cyst|splenic granuloma|anterior mediastinal mass|liver metastasis|renal mass|bone island|lipoma|hiatal hernia|pericardial cyst|aortic aneurysm}
  {{thin-walled |}{lung|pulmonary} cyst|<lobe> {bulla|cyst|pneumatocele}|<side> {apical pneumothorax|pleural effusion|pleural plaque}|pericardial effusion}
  3* {|solid|hypodense|calcified|enhancing|hypoechoic} {nodule|nodule|nodule|lesion|mass|nodular density} <elsewhere>
elsewhere: "{in|in|within} the {<side> lobe of the thyroid|<side> thyroid lobe|thyroid isthmus|thyroid gland|<side> adrenal gland|<side> adrenal|<side> breast|upper outer quadrant of the <side> breast|liver|<side> hepatic lobe|<side> lobe of the liver|spleen|upper pole of the <side> kidney|subcutaneous fat|pancreatic tail|<side> axilla|anterior mediastinum}"
nodule: |
  5* {there is a|there is a|a|a||again seen is a|note is made of a|new|stable|unchanged|incidental|redemonstrated|we see a|no change in the} <now> <located> <img> <tail>
  3* a <now> <nod> <seen> <where> <img> <tail>
  5* {the|the|a|the known|the dominant|the previously {described|seen|noted|reported}|the index|the largest|} <located> <img> {||now|again|still|currently} <measures> <now> <axis> <tail>
  2* {there is a|a|stable|persistent|enlarging|new|} <located>{,|} measuring <about> <now> <axis> <img> <tail>
  2* {<lobe> <nod>|<nod>, <lobe>|nodule {1|2|#1|#3|A}, <lobe>|<lobe>: <nod>}{:|,| -|} <now> <img> <tail>
  <where>{,|} {there is|is|lies} a <nod> {of|measuring|that measures} <now> <tail>
  {the <lobe> {contains|harbors|shows}|{CT|the lungs|lung windows} {show|demonstrate|reveal}|the lungs are clear {apart from|except for}|no nodules other than} a <now> <nod> <tail>
  {↑<nod>|<located>} (<now>{|, <formerly> <size>|; image <image>}) {|<sign>}
  4* {the|} <located> has {grown|increased|enlarged|decreased|shrunk|regressed|changed|increased in size|decreased in size} from {<size>|<size>|<whole>} {|||<when>} to <now> {||<today>}
  {interval|slight|further|marked} {growth|enlargement|decrease|increase in size|shrinkage} of the <located>{,|} {from <size> to <now>|to <now> from <size>|now <now> <was>|by <gap> to <now>}
  the <located> has {grown|increased|decreased|shrunk} {by <gap>{,| and} {now measures|is now|reaching} <now>|to <now> <was>|by <gap>|by <gap> since <prior>}
  3* the <located>{, <formerly> <size>,| (<formerly> <size>)| that measured <size> <when>|, which was <size> <when>,} {now measures|is now|measures|currently measures|has grown to|has shrunk to|is today} <now>
  2* the {previously {seen|described|reported} |prior |known }<size> <located> {now measures|is now|has {grown|enlarged|decreased} to|has enlarged and measures} <now>
  3* {<when>, the <located> {measured|was} <size>|the <located> {measured|was} <size> <when>|the <earlier> <study> showed a <size> <located>}{ ~| ~|;|, and|, but} {<today> it {measures|is}|it {now measures|is now}|it has {grown|decreased} to|current size is|now} <now>
  4* {there is a <located>|the <located> <sign>|a <nod> <seen> <where>} <img> ~ {it|it|this|the lesion|the nodule|this finding} {||now} <measures> <now> <axis> <tail>
  {there is a <located>|the <located> <sign>} ~ {size|diameter|current size|long axis|dimensions|its diameter|today's measurement}{:| is} <now> {|~ {prior|previous} {size|measurement}{:| was} <size>}
  2* the {previously {seen|noted|described}|known|} <now> <located> {is unchanged|is stable|persists|has not changed|has not grown|is again seen|has not resolved|is still present|shows no growth} {||since <prior>|for <period>}
  the <located> {is stable at|is unchanged at|remains|remains stable at|continues to measure|is no larger, at} <now> {||since <prior>|over <period>}
  3* {↑|}{multiple|several|a few|numerous|innumerable|two|three|there are} <nods>{,|} {measuring up to|up to|the largest|the largest measuring|the largest <where> measuring|none larger than|the biggest being|largest <where> at} <now> <img> <tail>
  {multiple|several|scattered} <nods> {are seen|are present|again noted} ~ {the largest|the dominant one|a reference lesion|the most conspicuous} {|is <where> and|, <where>,} <measures> <now> <tail>
  2* <nods>{:| as follows:|, for example| including} <now> <where> {|(<formerly> <size>)}{,| and|;} <now> <where> {|(<formerly> <size>)|and <now> <where>}
  {two|a pair of} <nods> <where> {measure|measuring|of} <now> and <now>{||, respectively|, previously <size> and <size>}
  ↑<nods> {ranging|range|varying} {in size |}from <now> to <now>
  {a|there is a} <now> {part-solid|subsolid|mixed} nodule <where> {with|containing} a {<now> solid component|solid component of <now>} <tail>
  the <located> measures <now> {in long axis|in length|craniocaudally} {and|by} <now> {in short axis|in width|transversely}
  {location: <lobe>; type: {solid|part-solid|ground-glass} nodule|nodule <few>: <lobe>, solid|target lesion <few>: <lobe>|<lobe> nodule}{;|,| ~} {{size|current|current size|diameter}: <now>{|; {prior|previous|baseline}: <size>}|{prior|previous|baseline}: <size>{;|,} {current|today|now}: <now>}
  <lobe> nodule{:|,|} <size> {->|→|to|previously, now} <now>
  2* the <size> <located> {has resolved|is no longer seen|has been resected|has disappeared}{ ~|, but|;| and} {a new <now> <located> <seen>|there is a new <now> <located>|the <now> <located> {persists|is unchanged}}
  2* {a <size> <thing> and a <now> <located>|a <now> <located> and a <size> <thing>} {are noted|are present|are unchanged|}
  {the <thing> measures <size>, {and|while|whereas} the <located> {measures|is} <now>|the <located> measures <now>, {and|while} the <thing> {measures|is} <size>}
  {<gap> from the {pleura|carina|fissure}|on <slice> {sections|slices|reconstructions}|next to a <size> {bulla|cyst}}, there is a <now> <located>
  {lungs|LUNGS|lung parenchyma|pulmonary nodules|lungs and pleura|nodules}: <now> <located> <tail>
  {INDICATION|history|clinical history|reason for exam}: {follow-up of |known |}<size> {lung nodule|<located>} ~ {FINDINGS: |}{the nodule|it|the <lump>} {now |}measures <now>
  {no new nodules|no nodule {over|larger than} <limit> {elsewhere|in the other lung}|no other nodules}{;| ~} {the|stable} <now> <located> {|is unchanged}
  {possible|questionable|probable|vague|faint|apparent} <now> {nodule|nodular opacity|nodular density|rounded opacity|round density} <where>{|, versus vessel on end|, not seen on the lateral view}
  3* ↑{{stable|unchanged|new|solitary|single|indeterminate|a|there is a|enlarging} <now> {<nod>|lung nodule|pulmonary nodule}|the {nodule|pulmonary nodule|lung nodule|lung mass} {measures|is|now measures|is unchanged at} <now>} <img> <tail>
  2* {<now> {RUL|LLL|RML|LUL|RLL} {nodule|nod.|GGN|granuloma}|{RUL|LLL|RML|LUL|RLL} nodule <now>}{|, stable|, new|, prev <size>| (was <size>)|, no change}
  2* {the|a} <located>{,|} {now|currently|today} <now>{,|} {measured|was} <size> <when>
  {at|measuring|now measuring|now} <now>{|, up from <size>|, down from <size>}, the <located> {is suspicious|remains indeterminate|is the largest|is probably benign|warrants attention}
  {from|having measured|starting at|initially} <size> <when>, the <located> {has reached|is now|has grown to|has fallen to} <now>
  {the|} <located> {measured|was} <size> in ⟦1<year>⟧{,| and} <size> {in ⟦1<year>⟧|on <prior>}{, and| ~ it} {is now|now measures} <now>
  the <located> {is|appears} {larger|smaller|slightly bigger|less conspicuous|denser}{,|:| at} {now |}<now> {versus|compared with|against|vs} <size> {|<when>}
  the <located> is <gap> {larger|smaller} {than before|than <when>}{, at|, now|; it measures} <now>
  {the|a} <located>{, which| that} {lies|sits} <gap> from the {pleura|hilum|carina}{,|} <measures> <now>
  {a|there is a} {cavitating|cavitary|necrotic|spiculated} {mass|nodule} <where> {measures|measuring|of} <now> with a {<gap> {thick wall|cavity}|wall <gap> thick}
  2* {a second|another|an additional|a smaller|a satellite|a separate|the other} {nodule|<nod>} {<where> <measures> <now>|of <now> <seen> <where>} <tail>
  2* {a <size> <thing> <seen>|the {thyroid|liver|<side> adrenal} contains a <size> nodule} ~ {in the lungs,|within the chest,|separately,|<where>,} {there is a <now> <nod>|a {lung|pulmonary} nodule measures <now>}
  {there is a <located> and a <thing> ~ the {former|lung nodule} measures <now> and the {latter|other} <size>|there is a <thing> and a <located> ~ the {former|first} measures <size> and the {latter|lung nodule} <now>}
  {of the two nodules, the|the} <size> one <where> {has resolved|was resected}{;|, while| and} the {one|other} <where> {measures|remains|is} <now>
  {no {significant |interval |}{change|growth|increase} {in|of} the|stable appearance of the|again demonstrated is the|redemonstration of a|{near-complete|partial} resolution of the nodule, leaving a} <now> <located> <tail>
  {calcified granuloma|granuloma|calcified nodule|nodule|nodular density} {measuring|of|approximately|,} <now> {<where>|<lobe>}{|, consistent with old granulomatous disease}
  {a few|scattered|several|two} <now> <nods> {are {seen|unchanged|present}|<where>|in both lungs|}
  {↑the nodule|the nodule <where>|the lung nodule} {was|measured|had been} <size> {and is now|but now measures|and today measures} <now>
  the <located> {was|is} {reported|described} as <size> {at the outside hospital|in the referral|on the prior report}{, but|;} {it measures|I measure|on our images it is} <now>
  {the|a} <located> measures <now>{, with a volume of <image> mm3|, <age> HU|, SUV max <few>.<digit>|, mean of long and short axes| (volume doubling time <image> days)}
  {a|the} <now> <located> {is below|exceeds|does not reach|is above} the <limit> {threshold|cutoff|Fleischner threshold}
  {CT|imaging|this study} {confirms|again shows|reveals} a <located>{, which measures|, sized| with a diameter of| with a long axis of|, maximum dimension| averaging} <now> <tail>
other_size: |
  5* {there is a|a|incidental|stable|unchanged|new|note is made of a|} <size> <thing> <img> {|||<was>|is noted|, likely benign}
  4* {the|a|the known|the largest|} <thing> {||now} <measures> <size> {<axis>|in short axis} {||<was>}
  the <thing> has {grown|increased|decreased} from <size> to <size>
  3* {there is a <thing>|the <thing> <sign>|a <thing> <seen>} ~ {it|it|this|the lesion|today it} {||now} <measures> <size> {|<was>}
  the <thing> measured <size> <when> ~ {today it is|it now measures|now} <size>
  2* {the {thyroid|thyroid gland|<side> adrenal gland|liver|<side> breast|spleen} {contains|shows|harbors|is enlarged, with}|{thyroid|THYROID|adrenals|breast|liver|neck|upper abdomen|soft tissues}:} {a <size> <thyroid_kind> nodule|a nodule measuring <size>|several nodules up to <size>|multiple nodules ~ the largest measures <size>|a nodule ~ the nodule measures <size>}
  {a <size> {|solid|calcified} nodule {is seen|is noted|}|there is a <size> nodule} <elsewhere>
  {multinodular goiter|multiple thyroid nodules|mediastinal lymphadenopathy|several liver lesions|enlarged hilar nodes|bilateral adrenal nodules}{,| ~} the {largest|dominant one} {measures|measuring|is} <size>
  2* {the|} {ascending aorta|main pulmonary artery|aortic root|descending aorta|common bile duct|spleen|trachea|pericardial effusion|pleural effusion|pneumothorax|pleural thickening|esophageal wall|cavity wall|midline shift} {<measures>|is dilated at|:} <size> {|in diameter|in depth|in thickness|<was>}
  {the|} {endotracheal tube|ET tube|catheter|PICC|feeding tube} {tip is|terminates|ends|lies} <about> <gap> {above|below|from|beyond} the {carina|cavoatrial junction|diaphragm}{|| ~ {withdraw|advance} by <gap>}
  {TECHNIQUE: |}{axial|helical|contiguous} {<slice> {slices|sections|images}|images at <slice> {intervals|slice thickness|collimation}} {were obtained|through the chest|with <slice> MIP reconstructions}
  2* {per Fleischner {guidelines|criteria},|by Lung-RADS,|in general,|note:|} {solid |lung |pulmonary |}nodules {under|smaller than|less than|below|<|over|larger than|>|of at least} <limit> {are usually benign|carry a low risk|are not reported|may be missed|are considered significant|are below the resolution of PET}
  {if|should} {the nodule|it|any nodule} {grows to|exceed|reach|grow beyond|enlarge by} <size>, {biopsy|resection|referral} {should be considered|is advised|would be indicated}
  no {mediastinal|hilar|axillary} {lymph nodes|nodes|adenopathy} {over|larger than|exceeding} {<limit>|<limit>|<gap>}
  2* {a|the} <size> {nodule|lesion|mass|nodular focus} {arises from|projects from|expands|involves|is present in|is seen within} the {thyroid|<side> thyroid lobe|<side> adrenal gland|<side> kidney|liver|<side> breast|skin of the back|pancreas|parotid gland}
  {a|the} nodule <elsewhere> {measures|is unchanged at|has grown to|now measures|is} <size> {|<was>}
  {the thyroid is {heterogeneous|enlarged|multinodular}|thyroid ultrasound} ~ {a|the dominant|the largest} nodule {in the <side> lobe|in the isthmus|on the <side>} measures <size>
  {station {4R|7|10L|5}|level {2|4} cervical|<side> hilar} {node|lymph node|nodal mass}{:|,| measures} <size>{| short axis|, previously <size>}
  {bronchi are dilated to|septal thickening up to|the pleural rind measures|anterolisthesis of|the fracture is displaced by|the <side> hemidiaphragm is elevated by|pleural separation is|a fluid collection measures|the heart measures|the IVC measures} <gap>
thyroid_kind: "{||solid|hypodense|calcified|low-attenuation|cystic}"
no_nodule: |
  3* {no|there is no|there are no} {|suspicious|new|pulmonary|lung|solid} {nodule|nodules|nodules or masses} {over|larger than|greater than|exceeding|above|>|measuring more than} {<limit>|<limit>|<gap>} {|is seen|identified}⊘0
  4* the {previously {seen|described|noted}|prior|known|} <size> <located> {|seen on <prior>} {has resolved|has completely resolved|is no longer {seen|visible|present|identified}|has been {resected|removed|excised}|has disappeared|is not seen on this study|has cleared|is gone}
  2* {{interval|complete} resolution of|{wedge |}resection of|status post lobectomy for|no residual of|no trace of|no CT correlate for} the <size> <located>
  2* {<when>, there was a|the <earlier> <study> {showed|described|reported} a} <size> <located>{ ~|;|, but} {it has {since |}resolved|this is no longer {seen|present}|it cannot be found today|it has been resected|today the lungs are clear}
  the <located>{, <formerly> <size>,| (<formerly> <size>)| that measured <size>} {has resolved|is no longer visible|was resected}
  2* {INDICATION|HISTORY|clinical information|reason for study}: {|evaluate|follow-up of|query|reported} <size> {<located>|lung nodule} {|on an outside study} {|~ {FINDINGS: |}{no nodule is seen|the lungs are clear}⊘0}
  the {suspected|questioned|apparent} <size> <located> {is|represents|proves to be|corresponds to} {a nipple shadow|a bone island|a vessel|a skin lesion|artifact}{|, not a true nodule}
  {the|a} <size> <located> {described|reported|questioned|suspected} {on the radiograph|previously|in the referral} {is not confirmed|is not reproduced|cannot be identified|has no correlate|was removed at surgery|has since cleared}
  {nothing|no lesion|no nodule} {measures|reaches|exceeds} <limit>{| or more}⊘0
  {the wedge resection|the lobectomy specimen|pathology} {removed|contained|showed} a <size> {nodule|adenocarcinoma|tumor}{| ~ no recurrence}
size_addendum: |
  5* {<size1> <located1>|there is a <size1> <located1>|the <located1> measures <size1>} {||<was>} ¶<addendum> <review> {the {nodule|lung nodule|<located1>} {measures|actually measures|is|was remeasured at|should read} ⟦0<size2>⟧{||, not <size1>| rather than <size1>| (not <size1>)}|the {correct|true|revised} {size|measurement|nodule diameter} is ⟦0<size2>⟧|"<size1>" should {read|be} "⟦0<size2>⟧"|the size was {given|reported|transcribed} as <size1> in error ~ it is ⟦0<size2>⟧|the nodule is not <size1> but ⟦0<size2>⟧}⊘0
  {there is a|a|} <size1> <located> ¶<addendum> <review> the {<size1> |}nodule {described above |}{is a vessel|is a nipple shadow|is an artifact|was reported in error|lies in the skin}{| ~ there is no lung nodule}⊘0
  {no pulmonary nodules|the lungs are clear|<now> <located>} ¶<addendum> <review> {there is {also |}a|a previously unreported|I missed a} <now> <located>
  the <located> measures <now>, previously <size1> ¶<addendum> the {prior|previous} {size|measurement} {was|should read} <size2>{|, not <size1>}
  {the <located> measures|<located>,} <size1>, {correction,|sorry,|or rather|I mean} ⟦0<size2>⟧
  2* {a|there is a} <size1> <located> ¶<addendum> {{re-measured|on thin sections|measured again}, {it|the nodule} is ⟦0<size2>⟧|the <size1> measurement {is incorrect|was a typo|was an error}{;| ~} the nodule measures ⟦0<size2>⟧|{nodule size|the measurement|the diameter} {is |}{corrected|amended|revised} {from <size1> |}to ⟦0<size2>⟧|{replace|please replace} <size1> with ⟦0<size2>⟧}⊘0
