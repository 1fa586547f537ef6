# Model-written. In a frame, $ stands for one or more concepts.
frames:
  present:
    - "$"
    - "$"
    - "$"
    - "{there is|there are|there is again|there remains|there is also|there is now} ${|| <seen>}"
    - "$ {is|are|was|were|} <seen>"
    - "$ {is|are|was|were} {again |also |still |}<seen>{| <where>| in the current examination}"
    - "{stable|unchanged|persistent|new|increased|increasing|worsening|decreased|improving|improved|residual|known|chronic|recurrent|redemonstrated|resolving|slightly smaller|stable appearance of|redemonstration of} $"
    - "$ {is|are|appears|remains|} {stable|unchanged|new|larger|smaller|worse|slightly improved|more conspicuous|similar|not significantly changed}{| <since>}"
    - "$ {persists|persist|has increased|has decreased|has improved|has progressed|has developed|has regressed slightly|has recurred}{| <since>}"
    - "{interval|slight interval|partial} {increase in|decrease in|improvement of|development of|worsening of|progression of} $"
    - "{partial|incomplete|near complete|near-complete} {resolution|clearing} of $"
    - "$ has {not resolved|not cleared|not changed|not improved|partially resolved|nearly resolved|almost completely resolved|improved but persists|decreased but not resolved}"
    - "{no|no significant|no interval|without|there is no|there has been no} {change|increase|decrease|improvement|progression|growth|worsening} {in|of} {the |the size of the |the known |}$"
    - "{probable|possible|likely|suspected|questionable|presumed|apparent|suggestion of|question} $"
    - "{findings|appearances|features|the appearance|this|changes} {are |is |}<suggests> $"
    - "{there may be|there appears to be|there is probably|there is likely|I suspect} $"
    - "$ {is|are} {suspected|likely|probable|favored|thought to be present}"
    - "{the study|CT|the radiograph|the examination|today's image|the lung window} {shows|demonstrates|reveals|confirms|is positive for} $"
    - "{note is made of|incidental note is made of|incidentally noted|again seen is|also noted is|evidence of|signs of|positive for|the patient has} $"
    - "{no acute {abnormality|disease|findings}|nothing|no other abnormality|lungs are clear|normal study|unremarkable|otherwise normal} {other than|apart from|except for|aside from|besides} $"
    - "{there is no doubt about|not only is there|it is not possible to ignore} $"
    - "{the |}{previously {seen|described|noted}|known} $ {is again seen|is still present|persists|is unchanged|has grown|is smaller}"
    - "{when examined in the lung parenchyma window;|in the sections passing through the upper abdomen,|as far as can be observed,|allowing for technique,|compared with the prior study,|on second review,} $ {is|was} <seen>"
    - "${,|;} {follow-up is recommended|correlate clinically|of doubtful significance|not seen previously|not present on the prior study|without significant change|which was not reported before|CT is advised}"
    - "{follow-up|CT|further evaluation} {of|for} the $ is recommended"
    - "$ {was|were} <seen> {previously|on the prior study}. {It|This|They} {is unchanged|persists|has increased|is still present|are stable|has not resolved|is smaller today}"
    - "$ {is|are} <seen>. {It|This|They|These} {is new|is unchanged|measures <size>|was not present before|has not changed|are probably benign|does not need follow-up}"
    - "$ {abuts|lies next to|extends to|is close to|displaces|narrows|spares|obscures|surrounds|adjacent to|overlying} the {normal |}<anatomy>"
    - "{contrary to the {first|original} report,|correction:|not mentioned earlier,|on further review|in fact|as an addition to the above,} there is $"
    - "{negative for|no|no evidence of} {embolism|dissection|acute disease|free air|metastases}{,|;| but} {positive for|positive for|there is|with} $"
    - "{no|without} {complication|complications|acute change} {after|following|status post|s/p|related to|from} {the |}$"
    - "{no|without} {significant |appreciable |definite |}{change|difference|improvement} in the {position|appearance|extent|size|degree|amount} of {the |}$"
    - "{no|there is no} $ {on the <lr>|in the <lobe>}{, but|, although|;| while} {a small one|one|a large one|it|some} {is present|is seen|persists|has appeared} {on the other side|on the <lr>|in the <lobe>}"
    - "the {<lr> lung|<lobe>|<anatomy>} {contains|shows|demonstrates|has|is affected by} $"
    - "{is there|any|does the patient have|are there} $? {Yes|Yes, <where>|Present}"
  # A radiologist who cannot rule something out suspects it, though less firmly.
  doubtful:
    - "$ {cannot be|can not be|is not|could not be} {entirely |completely |}{excluded|ruled out}"
    - "{cannot|can't|difficult to|unable to} {exclude|rule out} {underlying |superimposed |a small |}$"
    - "{the |}differential {diagnosis |}includes $"
    - "{this |which |findings |}{may|could|might} {represent|reflect|be due to|be related to} $"
  queried: ["$?", "($?)"]
  denied:
    - "the {<lr> lung|<lobe>|<anatomy>} {is free of|shows no|is without|has no|contains no|is clear of} $"
    - "{is there|any|does the patient have|are there} $? {No|None|No, none}"
    - "$ {by size criteria |}{in the <anatomy> or <anatomy>|<where>|of any size} {is|are|was} not <seen>"
    - "no $"
    - "no $"
    - "no $"
    - "{there is|there are|there was} no ${|| <seen>| <where>}"
    - "no {definite |visible |significant |obvious |focal |appreciable |large |suspicious |new |}$ {is |are |was |were |}<seen>{|| <where>}"
    - "{no|there is no|without} {|radiographic |CT |convincing |definite }{evidence|signs|sign|findings|suggestion} {of|for|to suggest} $"
    - "$ {is|are|was|were|} not {<seen>|evident|appreciated}{|| <where>}"
    - "{negative for|the study is negative for|neg for|free of|absence of|without|w/o|nil|no e/o|-ve for} $"
    - "{the |}lungs {are|appear} {clear of|free of|clear without|clear, without evidence of|clear with no|well expanded and without} $"
    - "$ {is|are|} {absent|excluded|ruled out|not present}"
    - "{I|we} {do not see|see no|can see no|cannot identify|find no} $"
    - "{specifically,|in particular,|on review there is|on second review there is|as far as can be seen,} no $"
    - "{the study|the examination|CT} {does not show|shows no|fails to demonstrate|did not reveal} $"
    - "{nothing to suggest|neither is there|no findings in favor of|no appearance compatible with} $"
  withdrawn:
    - "{the |}{previously {seen|noted|described|reported} |prior |}$ {has|have} {now |since |completely |fully |}{resolved|cleared|disappeared|gone|regressed completely}"
    - "{the |}{previous |previously seen |}$ {is|are} no longer {seen|present|visible|evident|identified}"
    - "{interval |complete |}{resolution|clearing|clearance|disappearance} of {the |the previous |}$"
    - "{resolved $|$, now resolved|$ resolved}"
    - "{the |}$ {seen|described|observed} {on|in} the {prior|previous} {study|examination|CT} {is not seen today|was not detected in the current examination|has resolved}"
    - "{there was|the prior study showed|previously there was|the earlier CT demonstrated} ${. This|. It|. These|, which| that|; this} {has since resolved|has now cleared|is no longer seen|have resolved|has disappeared|is not seen today}"
    - "$ {was|were|is} <seen>{| previously| on the prior study| last month}. {This has|It has|They have|That has|These have} {since |now |completely |}{resolved|cleared|gone}"
    - "{the |}{reported|described|suspected|questioned|apparent} $ {is|was|represents|proves to be} {an artifact|artifactual|a summation shadow|reported in error|not confirmed|not real|a normal vessel}"
    - "{correction:|correction,|please disregard the earlier statement;|the report should read|contrary to the report above,} {there is |}no $"
    - "{the |}{mention of|reference to} $ {was an error|was a dictation error|should be disregarded|is withdrawn}"
    - "{the |}{previous|previously seen|earlier} $ {has|have} {returned to normal|normalized|reverted to normal|settled|healed without trace|been drained completely}{| size}"
  removed:
    - "{the |}$ {has|have} been {removed|withdrawn|taken out|explanted|discontinued}"
    - "{interval |status post |following |after }removal of {the |}$"
    - "{the |}$ {is no longer {present|seen|in place}|removed|was removed|is out}"
    - "$ was {present|in place} {previously|on the prior study}. {It|This} has {since |}been removed"
  mentioned:
    - "{evaluate|assess|eval|evaluation|screening|referred to look|imaging requested} for $"
    - "{rule out|r/o|please exclude|to exclude|query|?|exclude} $"
    - "{history of|h/o|hx of|past history of|family history of|remote history of|previously treated for|mother had|at risk of|risk factors for} $"
    - "{if|should} {there is {clinical |continued |}concern for $|$ {develops|is suspected clinically|recurs}}, {CT|a repeat study|further imaging|ultrasound} {is recommended|could be obtained|would be helpful}"
    - "{radiographs are|this technique is|chest radiography is} {insensitive|not sensitive|limited} for {detecting |}$"
    - "{monitor|watch|return if there are signs|follow up to look} for $"
    - "{indication|history|clinical details|reason for exam|clinical question}: {cough, |fever, |dyspnea, |}{?|known |suspected |}$"
    - "$ {may|might|would|will} be {needed|required|considered|expected|a risk|a concern}{| later| if symptoms worsen| only if it progresses| after surgery}"
    - "{being considered for|awaiting|planned for|a candidate for|prior to|work-up for|in the event of|in case of|to prevent} $"
    - "{check|follow-up|review|assessment} after treatment {of|for} $"
    - "{father|sister|brother|family member} {with|had|has} $"
  field_present: ["$: {present|yes|positive|mild|moderate|small|severe|seen|+|[present]|<lr>|bilateral|stable|trace}", "$ {-|=|?|.....|:} {yes|present|Y}"]
  field_denied: ["$: {none|no|absent|negative|not seen|nil|-|[none]|none seen|not present|not identified}", "$ {-|=|?|.....|:} {no|none|absent|N}"]
  # Denies only a part, so it neither asserts nor withdraws the concept.
  narrowed: ["no {new|other|additional|<lr>|contralateral|enlarging|further} $", "no $ {on the <lr>|in the other lung|elsewhere}"]

joins:
  all: [" and ", " and ", ", ", " with ", " with associated ", " and adjacent ", " as well as ", " accompanied by ", " + ", ", and ", ", <suggests> ", " <suggests> ", ", likely ", " due to ", " and ", " with resulting ", ", with "]
  hedged: [" or ", "/", " versus ", " vs ", " and/or ", ", which may represent ", " may represent ", " could reflect ", ", possibly "]
  list: [", "]
  none: [" or ", " or ", ", or ", " or ", " nor ", " and ", "/", "-", ", no ", ", "]
  clauses: [", ", "; ", ", and ", " and ", ", but ", " but ", ", however ", ", although ", " while ", ", whereas ", " - ", " ", ", though ", ". "]
  without: [" without ", ", without ", " with no ", " but no ", ", no ", " without evidence of ", " rather than ", ", not ", " w/o ", " and no associated ", ", negative for ", " in the absence of "]

headings: [findings, impression, conclusion, opinion, report, lungs, lungs and pleura, pleura, heart, mediastinum, heart and mediastinum, airways, bones, vessels, other, upper abdomen, lines and tubes, chest, lung parenchyma, soft tissues, addendum]

spellings: {edema: oedema, esophag: oesophag, hemo: haemo, caliber: calibre, favor: favour, artifact: artefact, centimeter: centimetre, visualized: visualised, bilateral: bilat, "right ": "rt ", "left ": "lt ", "with ": "w/ ", pulmonary: pulm, small: sm, moderate: mod, "consistent with": c/w}

# Words that a de-identifier may blank without changing what a sentence says.
redactable: [the, is, are, there, of, in, a, evidence, seen, noted, small, mild, right, left, lung, lobe, size, focal, likely, stable, appear, appears, identified, thoracic, linear, streaky, findings, lungs, structures, views, prior, scattered, minimal]

rules:
  anatomy: [pericardium, pleura, heart, heart border, left ventricle, right atrium, coronary sinus, aortic root, aortic valve, mitral valve, aorta, aortic arch, pulmonary artery, pulmonary veins, superior vena cava, carina, trachea, "<lr> main bronchus", "{lingular|lobar|segmental} bronchus", airways, esophagus, gastroesophageal junction, stomach, diaphragm, hiatus, "{major|minor|oblique} fissure", "<lr> hilum", mediastinum, axillae, lymph nodes, thymus, thyroid, chest wall, ribs, sternum, spine, clavicles, liver, spleen, kidneys, pancreas, lung apices, lung bases, interstitium, vessels, bronchial tree, soft tissues, breast]
  plain: [coronal, sagittal, axial, reformats, reconstructions, projection, protocol, phase, contrast, enhancement, dose, gating, inspiration, expiration, prone, supine, artifact, staging, nodal, tumor, carcinoma, lymphoma, chemotherapy, radiotherapy, biopsy, resection, transplant, smoking, asthma, bronchitis, sarcoidosis, hypertension, diabetes, sepsis, trauma, reflux, dysphagia, tamponade, stenosis, regurgitation, anatomy, variant, caliber, contour, morphology, margin, lumen, fat, debris, secretions, response, progression, disease, treatment, referral, clinic, multidisciplinary, guidelines, Fleischner, surveillance, benign, physiological, incidental, symmetric, patulous, midline, paraspinal, retrosternal, perihepatic, costal, cervical, lumbar, transcatheter, perfusion, angiogram, signal, series, image]
  lr: [left, right]
  side: [left, right, left, right, bilateral, left-sided, right-sided, L, R, b/l]
  lobe: ["<lr> {upper|lower} lobe", "<lr> {upper|lower} lobe", "{right |}middle lobe", lingula, "{RUL|RML|RLL|LUL|LLL}"]
  zone: [<lobe>, "<lr> {basilar|basal|base|apical|perihilar|midlung|lung|lung base|infrahilar|lower zone}", "{bibasilar|bibasal|basilar|bilateral|retrocardiac|perihilar|lingular}"]
  where:
    - "{in|within|involving} the <lobe>"
    - "{in|at} {both|the} {lungs|lung bases|bases|lower lobes|upper lobes|apices|lung apices}"
    - "{in|at|over|projecting over} the <lr> {lung|base|lung base|apex|midlung|lower zone|mid zone|upper lung}"
    - "in the {anterior|posterior|superior|medial|lateral|posterobasal|laterobasal|apicoposterior|inferior lingular} segment{|s} of the {<lobe>|<lr> lung}"
    - "{bilaterally|in both lungs|in both lung parenchyma|throughout both lungs|in the subpleural areas|on the <lr>|in both lungs, more prominent in the lower lobes}"
  degree: [mild, mild, moderate, severe, minimal, marked, slight, extensive, mild to moderate, subtle, advanced, significant]
  very: ["", "", "", mildly, slightly, moderately, markedly, minimally, somewhat, severely, grossly]
  amount: [small, small, trace, tiny, moderate, large, minimal, a small, a moderate, massive, small to moderate, a small amount of]
  looks: [patchy, patchy, focal, hazy, diffuse, ill-defined, faint, vague, multifocal, peripheral, confluent, subtle, scattered, widespread, mild, minimal]
  number: ["{2|3|4|5|6|7|8}{0|1|2|4|5|7|9}"]
  size: ["{2|3|4|5|6|7|8|9|11|14|18|25} mm", "{3|4|5|6}.5 mm", "{1|2}.{1|3|6|8} cm", "{5|7|9|12}{x| x }{3|4|6} mm"]
  big: ["{11|12|13|14|15|17|19|22|28|34} mm", "{1|2|3}.{2|4|7} cm", "{16|21|25}x{11|13|15} mm"]
  date: ["{3|11|07}/{2|14|28}/20{18|21|24}", "{4 March|June 12,|19 October} 20{19|22}"]
  vertebra: ["{T|L}{1|2|4}", "T{6|7|8|11|12}"]
  seen: [seen, seen, noted, present, identified, observed, observed, detected, demonstrated, visualized, visible, found, apparent, monitored]
  since: ["since the {prior|last|previous} {study|exam}", "compared {to|with} {the |}{prior|previous} {examination|CT|radiograph}", in the interval, "from <date>"]
  suggests: [consistent with, compatible with, suggestive of, suspicious for, concerning for, in keeping with, most likely representing, likely reflecting, evaluated in favor of, worrisome for, thought to represent, favoring, indicating, possibly representing]
  normal: [normal, normal, within normal limits, unremarkable, normal in size, normal in size and contour, natural, WNL, stable and within normal limits, stable, unchanged, grossly normal]
  heart: [heart, heart, heart size, cardiac silhouette, cardiomediastinal silhouette, cardiac shadow, cardiac contour]
  aorta: [aorta, aorta, thoracic aorta, aortic arch, descending aorta, aortic knob, arch and descending aorta, thoracoabdominal aorta]
  coronary: [coronary arteries, coronary arteries, coronaries, LAD, left anterior descending artery, right coronary artery, LAD and circumflex, left anterior descending and circumflex arteries, left main stem, coronary vascular structures]
  plaque: [calcification, calcifications, calcified plaque, "{calcific|calcified} {atheroma|atheromatous|atherosclerotic} {plaques|plaque|changes}", "atherosclerotic {wall |}calcification{|s}", atheroma plaques, "{mural|wall} calcification{|s}", calcific plaques]
  station: [mediastinal, mediastinal, hilar, "<lr> hilar", paratracheal, subcarinal, prevascular, axillary, supraclavicular, aortopulmonary, pretracheal, bilateral hilar]
  line: ["{central venous|dialysis|tunneled|port|subclavian|internal jugular|IJ|Swan-Ganz|venous|pigtail|} catheter", "{PICC|PICC line|central line|CVC|CVL|IJ line|Port-A-Cath|chest port|Mediport|Hickman line}", "{nasogastric|NG|enteric|feeding|orogastric|endotracheal|ET|tracheostomy|chest|thoracostomy} tube", "{NGT|ETT|chest drain|pleural drain|pacing lead|intercostal drain}"]
  device: [<line>, <line>, "{dual-chamber |cardiac |biventricular |permanent |}{pacemaker|pacer|ICD|AICD|defibrillator|PPM}{| leads}", "{surgical clips|surgical staples|suture material|chain sutures|embolization coils|vascular stent|coronary stent|stent graft|IVC filter|loop recorder|spinal cord stimulator|VP shunt|tracheostomy cannula|LVAD|gastric band|closure device}", "{prosthetic|mechanical|replacement} {aortic |mitral |heart |}valve", "{aortic|mitral} valve {prosthesis|replacement}", "{internal fixation|spinal fusion|cervical fusion|fixation|orthopedic} {hardware|rods|screws|plate and screws}", "{breast|shoulder|humeral} {implant|implants|prosthesis|arthroplasty}"]
  tip: [SVC, superior vena cava, cavoatrial junction, right atrium, stomach, mid SVC, trachea, right ventricle, <lr> apex]
