# Model-written. `names` are bare terms, `phrases` add detail, `statements` assert the concept in a
# clause of their own, and `normals` deny it. {a|b|} chooses, and <name> is a rule of the grammar.
cardiomegaly:
  weight: 4
  names: [cardiomegaly, cardiomegaly, cardiac enlargement, "enlargement of the {heart|cardiac silhouette}", "enlarged {heart|cardiac silhouette}"]
  phrases: ["<degree> {cardiomegaly|cardiac enlargement}", "{global|four-chamber|multichamber|biventricular} {cardiomegaly|cardiac enlargement|cardiac dilatation}", "{increased|enlarged} {heart size|cardiac size|cardiothoracic ratio|CTR}", "<degree> {enlargement|prominence} of the <heart>", "{an|a mildly|a markedly|} enlarged{| globular} <heart>"]
  statements:
    - "{the |}<heart> {is|appears|remains|is again|} <very> {enlarged|enlarged|large|increased in size|dilated|enlarged in size}"
    - "{the |}{heart size|cardiac size|cardiothoracic ratio|cardiothoracic index|CTO|CTR} {is|has|} <very> {increased|enlarged|raised|above normal}{| in favor of the heart}"
    - "{the |}heart {is|appears} {larger than normal|big|bigger than normal}"
    - "heart {dimensions|sizes|contour and size} {are|have} <very> increased"
    - "{all |all four |the }{cardiac|heart} chambers are {dilated|enlarged}"
    - "{heart|heart size|cardiac silhouette}: <very> enlarged"
  normals:
    - "{the |}<heart> {is|appears|remains|} <normal>"
    - "{the |}<heart> is {not|no longer} {enlarged|increased in size|dilated}"
    - "{normal|stable normal|unremarkable} {heart size|cardiac silhouette|cardiac size|cardiomediastinal contours|cardiothoracic ratio}{| and pulmonary vascularity| and mediastinal contours}"
    - "{the |}{heart size|cardiac silhouette|heart|heart contour} and {mediastinal contours|pulmonary vascularity|mediastinum|size|pulmonary vasculature} {are|appear|} <normal>"
    - "{heart|heart size}: {normal|not enlarged|WNL}"
borderline_heart:
  names: [borderline cardiomegaly, "borderline {heart size|cardiac enlargement|enlarged heart|enlargement of the cardiac silhouette}"]
  statements: ["{the |}<heart> {is|} borderline{| enlarged| in size}", "<heart> {is |}{upper limits of normal|borderline} to mildly enlarged"]
upper_normal_heart:
  names: ["{top|high|upper} normal heart size"]
  statements: ["{the |}<heart> {is|} {at the upper limit of normal|upper limits of normal|top normal|near top normal}{| in size}"]
chamber_dilatation:
  weight: 0.5
  names: ["{left|right|bi}{ atrial| ventricular} {enlargement|dilatation}"]
  statements: ["the {left|right} {atrium|ventricle} is <very> {dilated|enlarged}"]
pleural_effusion:
  weight: 5
  names: ["pleural effusion{|s}", "pleural effusion{|s}", "effusion{|s}", pleural fluid, "pleural {fluid collection|eff|effusion-thickening}", "fluid in the pleural {space|cavity}"]
  phrases:
    - "{<amount> |}<side> {pleural |pleural |}{effusion|effusions|fluid}"
    - "<amount> {|loculated |layering |subpulmonic |parapneumonic |free }{pleural |pleural |}effusion{|s} {on the <lr>|bilaterally|in both hemithoraces|}"
    - "{a |}{small|moderate|large} right and {trace|small} left {pleural |}effusion{|s}"
    - "{pleural effusion|effusion|free fluid|fluid} {measuring|reaching|up to|with a thickness of} <size> {in the <lr> pleural space|between the <lr> pleural leaves|in the <lr> hemithorax}"
    - "{pleural fluid|effusion} {in the form of a thin smear|tracking into the fissure|at the <lr> base}"
    - "<side> {hemothorax|empyema|hydrothorax|pl. effusion|pl eff}"
    - "fluid {in|within} {the <lr>|both} pleural {space|spaces|cavity}"
  statements: ["fluid {layers|has collected|is layering} {in the <lr> pleural space|posteriorly in both hemithoraces}", "{pleura|pleural spaces}: {small|moderate|trace} {fluid|effusion} <side>"]
  normals: ["{the |}pleural {spaces|surfaces|cavities} are {clear|dry|normal}", "{the |both |}costophrenic {angles|sulci|recesses} are {sharp|clear|not blunted}", "pleura: {normal|clear|no fluid}"]
blunting:
  names: ["{<side> |}costophrenic {angle |}blunting", "blunting of the {<lr>|posterior|bilateral} costophrenic {angle|sulcus|recess}"]
  statements: ["the <lr> costophrenic {angle|sulcus} is blunted"]
hydropneumothorax:
  weight: 0.4
  names: ["{<lr> |}{hydropneumothorax|hemopneumothorax}"]
pericardial_effusion:
  weight: 3
  names: [pericardial effusion, pericardial effusion, pericardial fluid, "pericardial effusion{-| or }thickening", "fluid {around the heart|in the pericardium}"]
  phrases: ["<amount> {|circumferential }pericardial {effusion|fluid}", "{pericardial effusion|pericardial fluid} {measuring|reaching|with a thickness of} <size>{| at its thickest}", "{fluid|effusion|minimal effusion} {<size> thick |}{in the pericardial {space|sac|area}|between the pericardial leaves|surrounding the heart}", hemopericardium]
  statements: ["pericardium: {small|trace|moderate} {effusion|fluid}", "the pericardium contains {a little|a large volume of} fluid"]
  normals: ["{the |}pericardium is {normal|thin|unremarkable}{| with no fluid| without effusion}", "pericardium: {no effusion|normal}"]
atelectasis:
  weight: 5
  names: [atelectasis, atelectasis, "atelectatic change{|s}", "{lobar|lung|segmental} collapse", collapse]
  phrases:
    - "{<degree> |}{<zone> |}{|subsegmental |linear |discoid |plate-like |band |passive |compressive |dependent |round |streaky |patchy |relaxation |bandlike }{atelectasis|atelectasis|atelectases|atelectatic changes|atx}{| <where>}"
    - "{collapse|atelectasis|partial collapse|complete collapse} of {the <lobe>|the <lr> lung|the adjacent lung}"
    - "<lobe> collapse"
    - "{atelectatic|linear atelectatic} {bands|areas|lung} <where>"
  statements: ["the <lobe> {is|has} {|partly |completely }{collapsed|atelectatic}"]
  normals: ["{the |both |}lungs are {fully|well} {expanded|inflated|aerated}", "the <lobe> has {re-expanded|reinflated}{| fully}"]
volume_loss:
  weight: 0.4
  names: ["volume loss <where>", "<lobe> volume loss"]
opacity:
  weight: 4
  names: ["{|focal |pulmonary |lung |parenchymal }{opacity|opacities|opacification}", "{|focal |acute |active |pulmonary }{infiltrate|infiltrates|infiltration}", "{nodular or infiltrative|infiltrative} lesion"]
  phrases:
    - "{<looks> |}{<zone> |}{opacity|opacities|opacification|infiltrate|infiltrates|infiltration}{| <where>}"
    - "{<looks> |}{opacity|opacities|density|densities|infiltrates|increased density|density increases|increased attenuation|haziness} <where>"
    - "{dependent|nonspecific|subpleural} {density increases|increases in density|densities} <where>"
    - "{tree-in-bud|acinar|centriacinar} {opacities|infiltrates} <where>"
  statements: ["the <lobe> is {|partly }opacified", "the <lr> hemithorax is {completely |}opacified"]
  normals: ["{the |both |}{lungs|lung fields|lungs and pleural spaces} {are|remain|appear|are now|are otherwise|} {clear|clear bilaterally|grossly clear|well aerated|normally aerated}", clear lungs, "lungs: {clear|normal}", "{the |}aeration of {both lungs|the lung parenchyma} is {normal|natural}"]
ground_glass:
  weight: 3
  names: ["ground{-| }glass {opacity|opacities|density|change|attenuation}", "{GGO|GGOs}", ground glass]
  phrases: ["{<looks> |}ground{-| }glass {opacity|opacities|densities|areas|appearance|attenuation|density increases|infiltrates|changes|shadowing}{| <where>| <where>}", "{density increases|areas|infiltrates} {of|in} ground{-| }glass density <where>", "{<zone> |patchy }{GGO|GGOs}", "{frosted|icy} glass densities <where>"]
linear_opacity:
  names: ["{linear|streaky|bandlike|strandy|curvilinear} {<zone> |}{opacity|opacities|densities|density}{| <where>}"]
airspace_disease:
  weight: 2
  names: ["{|focal |acute }{airspace|air space|air-space|alveolar} {disease|opacity|opacities|process|shadowing|opacification}"]
  phrases: ["{<looks> |}{<zone> |}{airspace|air space|alveolar} {disease|opacity|opacities|shadowing|infiltrates}{| <where>}"]
consolidation:
  weight: 4
  names: [consolidation, consolidation, "{focal|lobar|airspace|confluent|focal airspace|pneumonic} consolidation{|s}", "consolidative {opacity|process|change}", "areas of consolidation"]
  phrases: ["{<looks> |dense |}{<zone> |}{consolidation|consolidations|consolidative opacity|consol.}{| <where>}{|| with air bronchograms}", "{an area|areas|a focus} of {|pneumonic |nodular }consolidation <where>", "{consolidated|consolidation} {areas|area} <where>"]
  statements: ["the <lobe> is {|partly |completely }consolidated"]
pneumonia:
  weight: 3
  names: [pneumonia, pneumonia, "{acute|focal|active} pneumonia", "pneumonic {infiltration|infiltrate}", PNA]
  phrases: ["{<zone> |multifocal |early |developing |aspiration |atypical |viral |lobar |Covid-19 |}{pneumonia|pneumonia|bronchopneumonia|PNA}", "pneumonia <where>"]
infection:
  names: ["{infection|an infectious process|atypical infection|infective change|superimposed infection|pneumonitis}"]
edema:
  weight: 3
  names: [pulmonary edema, pulmonary edema, edema, "{overt|frank|interstitial|alveolar} {pulmonary |}edema", pulm edema]
  phrases: ["{<degree> |}{|interstitial |alveolar |perihilar |cardiogenic |acute }{pulmonary |pulmonary |lung |}edema"]
heart_failure:
  weight: 0.6
  names: ["{|congestive }{heart|cardiac} failure", CHF, "{fluid|volume} overload"]
congestion:
  weight: 3
  names: ["{pulmonary |}{vascular|venous} congestion", pulmonary congestion, "{vascular redistribution|cephalization}"]
  phrases: ["{<degree> |}{central |}{pulmonary |}{vascular|venous} {congestion|congestion|engorgement|prominence|redistribution}", "{upper lobe {venous |blood |}diversion|pulmonary venous hypertension|cephalization of the pulmonary vessels}", "{increased|prominent|indistinct} {central |}pulmonary {vascularity|vasculature}"]
  statements: ["{the |}pulmonary {vasculature|vascularity|vessels} {is|are|appears} <very> {congested|engorged|increased|indistinct}"]
  normals: ["{the |}{pulmonary |}{vasculature|vascularity|vessels} {is|are|} <normal>", normal pulmonary vascularity]
pneumothorax:
  weight: 4
  names: [pneumothorax, pneumothorax, pneumothoraces, PTX, "pleural air{| collection}"]
  phrases: ["{<amount> |}{<side> |}{|apical |basilar |tension |loculated }{pneumothorax|pneumothorax|PTX|pneumothoraces}", "<size> <lr> apical pneumothorax", "{air|gas} in the <lr> pleural space"]
nodule:
  weight: 5
  names: ["{pulmonary |lung |}nodule{|s}", "{suspicious|discrete|noncalcified|parenchymal} {pulmonary |}nodule{|s}", "nodular lesion{|s}", "nodules or masses"]
  phrases:
    - "{a |}{<size> |small |tiny |}{|solid |noncalcified |subpleural |spiculated |perifissural |cavitary |well-defined }{<lobe> |pulmonary |lung |}nodule{| <where>| <where>}"
    - "{multiple|several|a few|scattered|numerous|two|bilateral} {|millimetric |nonspecific |millimetric nonspecific |small |subcentimeter |centrilobular }{pulmonary |parenchymal |lung |}{nodules|nodules|micronodules}{| <where>}{||, the largest <size>| measuring up to <size>}"
    - "{a |}{nodule|nodular lesion|pulmonary nodule} {measuring|with a diameter of|of} <size> <where>"
    - "{solitary pulmonary nodule|SPN|metastatic nodules in both lungs|miliary nodules}"
nodular_opacity:
  names: ["{<size> |small |vague |}nodular {opacity|density|densities|opacities}{| <where>}"]
ground_glass_nodule:
  weight: 0.6
  names: ["{<size> |}{ground-glass|part-solid|subsolid|semisolid} nodule{|s}{| <where>}"]
calcified_nodule:
  names: ["{<size> |small |millimetric |}{calcified|calcific} {pulmonary |lung |<lobe> |}nodule{|s}{| <where>}"]
mass:
  weight: 0.6
  names: ["{lung|pulmonary} mass", "{mass|masses}", "{a |}{large|spiculated|cavitating} mass <where>"]
granuloma:
  weight: 3
  names: ["{calcified |}granuloma{|s}"]
  phrases: ["{a |scattered |small |<size> |old |benign |}{calcified |calcified |}{<zone> |}{granuloma|granulomas|granulomata}{| <where>}", "{<zone> |}calcified {lung |pulmonary |}granuloma{|s}"]
granulomatous_disease:
  weight: 1.5
  names: ["{old |prior |healed |previous |chronic |remote |}granulomatous {disease|infection|changes|process}", "{sequelae|changes|evidence} of {old|prior|previous} granulomatous {disease|infection}", "granulomatous {calcifications|sequelae}"]
calcified_nodes:
  weight: 0.7
  names: ["calcified {<lr> |}{hilar|mediastinal|paratracheal|subcarinal|perihilar} {lymph |}node{|s}", "{hilar|mediastinal} calcifications"]
emphysema:
  weight: 4
  names: [emphysema, emphysema, "emphysematous change{|s}", pulmonary emphysema]
  phrases: ["{<degree> |}{|centrilobular |paraseptal |panlobular |bullous |centriacinar |upper lobe predominant |centrilobular and paraseptal }{emphysema|emphysema|emphysematous changes|emphysematous disease}{|| <where>}", "emphysematous {appearance|areas|lungs|aeration increase}{| <where>}"]
  statements: ["{the |both }lungs {are|appear} <very> emphysematous"]
copd:
  weight: 1.5
  names: ["{COPD|chronic obstructive {pulmonary|lung|airways} disease|obstructive lung disease}", "{changes|findings|features} of COPD"]
bullae:
  weight: 0.5
  names: ["{apical |large |subpleural |}{bullae|bulla|blebs|bullous changes|bullous disease}{| <where>}"]
hyperinflation:
  names: ["{hyperinflation|hyperexpansion|hyperinflated lungs|hyperexpanded lungs|flattened diaphragms|increased retrosternal airspace}"]
  statements: ["{the |}lungs are <very> {hyperinflated|hyperexpanded|hyperlucent|hyperaerated}{| with flattened diaphragms| but clear}"]
scarring:
  weight: 5
  names: [scarring, scarring, scar, "{parenchymal|pleural-parenchymal} scarring", "fibrotic {change|changes|sequelae}"]
  phrases:
    - "{<degree> |chronic |}{<zone> |biapical |}{|linear |pleuroparenchymal |pleural |parenchymal |streaky }{scarring|scarring|scar|scars|fibrotic changes}{| <where>}"
    - "{|linear |mild }{pleuroparenchymal |}{sequela|sequelae|sequelae fibrotic|fibrotic|fibrotic sequela} {changes|bands|densities|recessions|retractions|band|density increases} <where>"
    - "{pleuroparenchymal {bands|sequelae}|cicatricial changes|fibrocalcific changes|fibronodular scarring|fibrous bands}{| <where>}"
fibrosis:
  weight: 1.5
  names: ["{pulmonary |lung |}fibrosis", honeycombing]
  phrases: ["{<degree> |}{|interstitial |pulmonary |radiation |subpleural |basal }fibrosis{| <where>}", "{honeycombing|fibrotic interstitial lung disease|UIP pattern fibrosis}{| <where>}"]
interstitial:
  weight: 3
  names: ["interstitial {lung |}disease", "interstitial {pattern|markings|prominence|changes|abnormality}", ILD]
  phrases: ["{<degree> |diffuse |chronic |}{increased|prominent|coarse|coarsened|chronic} {<zone> |}interstitial {markings|lung markings|pattern|changes}{| <where>}", "{diffuse |chronic |<degree> }{interstitial {prominence|lung disease|thickening|coarsening}|reticulation|reticular pattern|reticulonodular pattern}", "prominence of the {interstitium|interstitial markings}"]
  statements: ["{the |}interstitial markings are <very> {increased|prominent|coarse}"]
interstitial_opacity:
  weight: 1.3
  names: ["{diffuse |bilateral |<zone> |chronic |}{interstitial|interstitial|reticular|reticulonodular|interstitial and alveolar} {opacities|opacity|infiltrates|shadowing}{| <where>}"]
septal_thickening:
  weight: 3
  names: ["{interlobular |}septal thickening", interlobular septal thickening, "thickening of the interlobular septa", "{septal|Kerley B} lines"]
  phrases: ["{<degree> |smooth |nodular |irregular |}{interlobular|interlobular|interlobular and intralobular|interlobar} septal {thickening|thickenings|thickness increases|prominence}{| <where>}", "{thickened|prominent} interlobular {septa|septae}{| <where>}", "{smooth |}{thickening|prominence|thickness increase} {of|in} {the |}interlobular septa{| <where>}"]
  statements: ["{the |}interlobular septa {are|appear} <very> {thickened|thick|prominent}{| <where>}"]
  normals: ["{the |}interlobular septa are {not thickened|normal}"]
crazy_paving:
  weight: 0.5
  names: ["{a |}crazy{-| }paving {pattern|appearance}{| <where>}"]
tortuous_aorta:
  weight: 3
  names: [aortic tortuosity, "tortuosity of the {thoracic |descending |}aorta"]
  phrases: ["{a |}<very> {tortuous|tortuous|unfolded|elongated|tortuous and ectatic|uncoiled} {thoracic |descending |}aorta", "<degree> {tortuosity|unfolding|elongation} of the {thoracic |descending thoracic |}aorta", "aortic {unfolding|elongation|tortuosity}"]
  statements: ["{the |}{thoracic |descending |}aorta {is|appears|remains|} <very> {tortuous|tortuous|unfolded|elongated|ectatic and tortuous}"]
  normals: ["{the |}{thoracic |}aorta {is|appears} {normal in course and caliber|not tortuous|unremarkable|of normal caliber}"]
ectatic_aorta:
  weight: 0.4
  names: ["{aortic ectasia|ectatic {thoracic |}aorta}"]
aortic_calcification:
  weight: 4
  names: ["aortic {wall |}calcification{|s}", "calcified {aortic plaque|atheroma}", "{calcification|calcified plaque} {of|in} the aorta"]
  phrases: ["{<degree> |scattered |}<plaque> {in|of|within|along|in the wall of} the <aorta>{|| and its branches}", "{<degree> |}{aortic|aortic arch|aortic knob|aortic atherosclerotic|thoracic aortic} calcification{|s}", "{a |}calcified {thoracic |}{aorta|aortic arch|aortic knob}"]
  statements: ["the <aorta> {is|appears} <very> calcified", "aorta: <plaque>"]
atherosclerosis:
  weight: 1.5
  names: ["{aortic |}atherosclerosis", "{atherosclerotic|atheromatous} {thoracic |}aorta", "atherosclerotic {changes|disease} {of|in} the <aorta>"]
  statements: ["the <aorta> is {atherosclerotic|atheromatous}"]
tortuous_calcified_aorta:
  names: ["{tortuous{,| and} {calcified|atherosclerotic}|{calcified|atherosclerotic}{,| and} {tortuous|unfolded}} {thoracic |}aorta", "aortic {tortuosity and calcification|calcification and tortuosity}"]
  statements: ["the {thoracic |}aorta is <very> {tortuous and {calcified|atherosclerotic}|{calcified|atherosclerotic} and tortuous}"]
arterial_calcification:
  names: ["{vascular|arterial|arterial wall|atherosclerotic} calcification{|s}", "<plaque> {in|of} the {subclavian arteries|supra-aortic branches|great vessels|carotid arteries|splenic artery|abdominal aorta}"]
coronary_calcification:
  weight: 3
  names: ["coronary {artery |arterial |}calcification{|s}", "coronary {calcium|atherosclerosis}", CAC]
  phrases: ["{<degree> |scattered |}<plaque> {in|of|within|in the walls of|along} the <coronary>", "{<degree> |three-vessel |multivessel }coronary {artery |}{calcification|calcifications|calcium|atherosclerosis}", "{LAD|RCA} calcification"]
  statements: ["the <coronary> {is|are} <very> calcified", "{coronary arteries|coronaries}: {<degree> |}calcification"]
  normals: ["the coronary arteries are {not calcified|free of calcification|unremarkable}"]
aortic_and_coronary:
  weight: 2.5
  names: ["{aortic and coronary|coronary and aortic} {artery |}calcification{|s}"]
  phrases: ["{<degree> |}<plaque> {in|of|in the walls of} the {<aorta>{| and its branches,} and {the |}<coronary>|<coronary> and {the |}<aorta>}"]
hiatal_hernia:
  weight: 3
  names: ["{hiatal|hiatal|hiatus} hernia"]
  phrases: ["{a |}{small |moderate |large |mild |}{|sliding |sliding type |mixed type |paraesophageal |retrocardiac }{hiatal|hiatal|hiatus} hernia{||| at the lower end of the esophagus}", "{a |}paraesophageal hernia", "{herniation of the {stomach|gastric fundus} through the {esophageal |}hiatus|an intrathoracic stomach}"]
  statements: ["{part of the stomach|the gastric fundus} {herniates|has herniated|lies} {through the hiatus|above the diaphragm}"]
scoliosis:
  weight: 3
  names: [scoliosis]
  phrases: ["{<degree> |}{|thoracic |thoracolumbar |S-shaped |right convex |left-facing }{scoliosis|scoliosis|dextroscoliosis|levoscoliosis|kyphoscoliosis|rotoscoliosis}{| of the {thoracic |lumbar |}spine}", "{<degree> |}{dextrocurvature|levocurvature|scoliotic curvature|rightward curvature|leftward curvature|dextroconvex curvature} of the {thoracic |thoracolumbar |}spine"]
  normals: ["{the |}{spine is straight|spinal alignment is normal}"]
fracture:
  weight: 4
  names: ["{|acute |displaced |acute displaced }{rib |}fracture{|s}", "{compression|vertebral} fracture{|s}", fx]
  phrases: ["{old |healed |acute |remote |chronic |nondisplaced |displaced |healing |multiple |}{<side> |}{rib|rib|clavicle|posterior rib|humeral|sternal|scapular|sixth rib} {fracture|fractures|fx|fracture deformities}", "{old |healed |acute |}fracture{|s} of the <lr> {clavicle|{fourth|7th|fifth and sixth} rib{|s}|humeral neck}", "{<vertebra> |vertebral |thoracic |wedge }{compression |wedge |}fracture{|s}"]
  statements: ["the <lr> {clavicle|seventh rib} is {fractured|broken}"]
  normals: ["{the |}{ribs|bones|osseous structures|bony structures|bony thorax} {are|is|appear} {intact|grossly intact|unremarkable}"]
bone_deformity:
  weight: 0.6
  names: ["{mild |old |}{anterior wedging|wedge deformity|compression deformity|height loss} of {<vertebra>|a thoracic vertebral body}", "old <lr> rib deformit{y|ies}"]
device:
  weight: 6
  names: ["<device>", "<device>", "{lines or tubes|support devices|medical devices|implanted devices|surgical material}"]
  phrases: ["{a |}{<side> |}<device>{|| in place| in situ}", "{a |}{<side> |}<line> {with {its |the |}tip in|terminating in|ending in|extending to|with tip overlying} the <tip>", "{surgical |metallic |cholecystectomy |}clips {in|over|projecting over} the {mediastinum|<lr> axilla|upper abdomen|neck|<lr> hilum}", "{a |}{pacemaker|ICD|cardiac generator} {on|in|over} the <lr> {anterior |}chest wall{| with leads in the right ventricle}", "{a |}{stent|stents|stent material} in the {LAD|coronary arteries|aorta|esophagus|RCA}", "{placement|insertion|interval placement} of {a |}<device>", "{s/p|status post|after|following} {<side> |}<device> {placement|insertion}"]
  statements: ["{the |}{<side> |}<line> {tip |}{terminates|ends|lies|is|projects|remains} {in|at|over} the <tip>", "{the |}<device> {is|remains} {in place|unchanged in position|well positioned|in satisfactory position|intact}", "{the |}{endotracheal tube|ET tube|ETT} {tip |}{is|ends|terminates} <size> above the carina", "{the |a }<device> has been {placed|inserted|advanced|repositioned|pulled back|exchanged}", "the patient is intubated"]
sternal_wires:
  names: ["{median |intact |}{sternotomy|sternal} {wires|sutures|cerclage wires}", "{metallic |surgical |}suture materials {of|from|secondary to} {sternotomy|bypass surgery}{| in the sternum}"]
surgery:
  names: ["{changes of |prior |status post |postoperative changes of }{median sternotomy|CABG|sternotomy and CABG|bypass surgery}"]
lymphadenopathy:
  weight: 4
  names: ["{|mediastinal |hilar |mediastinal or hilar |axillary |thoracic }{lymphadenopathy|lymphadenopathy|adenopathy|LAP}", "{pathologically |}enlarged {|mediastinal |mediastinal, hilar or axillary }{lymph |}nodes", "lymph nodes {in|of|with} pathological {size and appearance|dimensions|size}{| in the mediastinum}", "{lymph node|nodal} enlargement"]
  phrases: ["{<degree> |bulky |}<station>{| and <station>} {lymphadenopathy|lymphadenopathy|adenopathy|lymphadenopathies|LAD}", "{an |multiple |several |mildly |}enlarged <station> {lymph |}node{|s}{| measuring <big>| up to <big> in short axis}", "{<station> |}lymph node{|s} {measuring|with a short axis of|, the largest} <big>{| in the <station> {area|region}}", "{conglomerate|necrotic|pathological} <station> lymph nodes"]
  statements: ["{the |}<station> {lymph |}nodes are <very> enlarged", "{a |the largest }<station> node measures <big>{| in short axis}", "{lymph nodes|nodes}: enlarged"]
  normals: ["{the |}previously enlarged <station> {lymph |}nodes {have|are} {returned to normal size|now normal|shrunk to normal|no longer enlarged}", "{the |}{<station> |}lymph nodes are {not enlarged|normal in size|within normal limits}"]
small_nodes:
  weight: 1.5
  names: ["{a few |several |}{small|subcentimeter|millimetric|prominent|reactive} {<station> |}lymph nodes{| in the mediastinum}{||, not reaching pathological size}", "{<station> |}lymph nodes {with a short axis {of|below|under}|measuring up to|, the largest} {5|6|7|8|9} mm{| in the <station> area}"]
mosaic:
  weight: 3
  names: ["mosaic {attenuation|attenuation pattern|perfusion|pattern}"]
  phrases: ["{a |<degree> |diffuse |}mosaic {attenuation|attenuation pattern|attenuation pattern|perfusion|density differences|lung attenuation|appearance|pattern}{| <where>}{||| (small airway disease? small vessel disease?)}", "mosaicism <where>"]
  statements: ["{the |}lung {attenuation|parenchyma} {is|has a|shows a} mosaic{| pattern}"]
  normals: ["lung attenuation is {uniform|homogeneous}"]
air_trapping:
  weight: 0.4
  names: ["{expiratory |}air trapping{| <where>}"]
bronchial_thickening:
  weight: 3
  names: ["{peribronchial|bronchial wall|airway wall} thickening", peribronchial cuffing]
  phrases: ["{<degree> |diffuse |}{peribronchial|peribronchial|bronchial wall|airway wall|peribronchovascular|bronchial} {thickening|thickenings|thickness increases|cuffing}{| <where>}", "{thickening|thickness increase} {of|in} the {segmental |}{bronchial walls|peribronchial sheath|airway walls|walls of the bronchi}", "{thick-walled|thickened} {bronchi|airways}{| <where>}"]
  statements: ["{the |}{segmental |}{bronchial|airway} walls {are|appear} <very> {thickened|thick}", "the {bronchi|airways} are thick-walled"]
  normals: ["the {airways|bronchi} {are|have} {normal in|of normal|normal} {caliber and |}wall thickness", "the {airways|bronchi} are {patent|normal}{,| with| and have} {thin|normal} walls", "{the |}bronchial walls are {thin|not thickened}"]
bronchiectasis:
  weight: 3
  names: [bronchiectasis, bronchiectasis, "bronchiectatic change{|s}", "bronchial {dilatation|dilation}"]
  phrases: ["{<degree> |}{|cylindrical |tubular |cystic |varicose |traction |central }{bronchiectasis|bronchiectasis|bronchiectatic changes|bronchiolectasis|bronchiectases}{| <where>}", "{dilated|ectatic} {bronchi|airways} <where>", "{ectasia|dilatation} {of|in} the {bronchi|bronchial structures}{| <where>}"]
  statements: ["the {<lobe> |segmental |}{bronchi|airways} are <very> {dilated|ectatic|bronchiectatic}"]
  normals: ["the {bronchi|airways} {are not dilated|taper normally|are normal in caliber}"]
# Things that no task asks about, many of them worded like things that one does.
other:
  weight: 20
  names:
    - "{acute |active |significant |}{cardiopulmonary|pulmonary|osseous|bony|intrathoracic|cardiac} {abnormality|disease|process|findings}"
    - "{pulmonary embolism|pulmonary embolus|filling defect|aortic dissection|aneurysm|free air|pneumomediastinum|pneumoperitoneum|mediastinal shift|mediastinal widening|tuberculosis|metastatic disease|malignancy|cavitation|right heart strain|foreign body|ascites}"
    - "{lytic or destructive|space-occupying|suspicious osseous|endobronchial|obstructive|focal liver} {lesion|lesions|pathology}"
    - "{pleural|pericardial|apical pleural|fissural|esophageal wall|gastric wall|adrenal|skin|gallbladder wall|interventricular septal} thickening"
  phrases:
    - "{<degree> |multilevel |}{degenerative {changes|disc disease|spurring}|spondylosis|osteophytes|endplate changes|arthritic changes|DISH|osteopenia|demineralization|kyphosis|Schmorl nodes} {of|in} the {thoracic |}{spine|vertebrae|shoulders}"
    - "{a |<size> |hypodense |calcified |}{thyroid|adrenal|breast|subcutaneous|skin|hepatic|splenic|<lr> thyroid lobe} nodule{|s}"
    - "{a |<size> |hypodense }{nodule|nodules|nodular lesion|nodular thickening|mass} {in|of} the {thyroid gland|<lr> thyroid lobe|<lr> adrenal gland|<lr> breast|liver|subcutaneous fat}"
    - "{subcutaneous|soft tissue|chest wall|mediastinal|surgical} emphysema{| in the <lr> chest wall| in the neck}"
    - "{subcutaneous|soft tissue|chest wall|body wall|bone marrow|periportal|flank} edema"
    - "{<lr> |}{shoulder|glenohumeral|knee|elbow} {joint |}effusion"
    - "{perihepatic|perisplenic|intra-abdominal|peritoneal} {free |}fluid"
    - "{a |small |fat-containing }{umbilical|Bochdalek|Morgagni|ventral|epigastric|incisional|inguinal|abdominal wall} hernia"
    - "{calcification|calcifications} {of|in} the {aortic valve|mitral annulus|mitral valve|costal cartilages|pericardium|tracheal wall|liver|spleen|breast|thyroid|anterior longitudinal ligament}"
    - "{aortic valve|mitral annular|costochondral|tracheobronchial|pleural|breast|pericardial} calcification{|s}"
    - "{calcified |}pleural plaques"
    - "{enlargement of the|an enlarged|a dilated} {thyroid|spleen|liver|pulmonary trunk|main pulmonary artery|ascending aorta|esophagus|azygos vein|common bile duct}"
    - "{hepatomegaly|splenomegaly|hepatosteatosis|hepatic steatosis|cholelithiasis|gallstones|nephrolithiasis|gynecomastia|goiter|residual thymic tissue|an accessory spleen|a tracheal diverticulum|an azygos lobe|pectus excavatum|cervical ribs|a vertebral hemangioma|a bone island|diverticulosis|cirrhosis|nipple shadows|an epicardial fat pad|situs inversus}"
    - "{a |<size> |simple |cortical }{cyst|calculus|stone|hypodense lesion|adenoma|hemangioma} in the {<lr> kidney|liver|gallbladder|spleen|<lr> adrenal gland}"
    - "{low lung volumes|shallow inspiration|bronchovascular crowding|hypoinflation|motion artifact|patient rotation|mucus plugging|tracheal secretions}"
    - "{<degree> |}{elevation|eventration} of the <lr> hemidiaphragm"
    - "{<plain> |}<plain>{| of the <anatomy>}"
    - "{narrowing|compression|displacement|invasion|encasement|irregularity} of the <anatomy>"
    - "{<degree> |increased |exaggerated }{kyphotic curvature|thoracic kyphosis|lordosis|cystic fibrosis|chronic bronchitis}"
    - "{thin-walled |}{air |lung |}cyst{|s} <where>"
    - "{<degree> |}{biapical|<lr> apical|<lr> lateral} pleural {thickening|capping}"
    - "{postoperative|postsurgical|post-treatment} changes {of|after} {mastectomy|cholecystectomy|lobectomy|thyroidectomy}"
    - "{renal cortical|myocardial|abdominal wall} {scar|scarring}"
    - "{increased|decreased|reduced} {bone|liver|parenchymal liver|breast} density"
    - "{a |}{sclerotic|lytic} {focus|lesion} in {<vertebra>|the <lr> humerus|a rib}"
    - "{<degree> |}{tracheal deviation|hilar prominence|aneurysmal dilatation of the ascending aorta|pulmonary arterial hypertension|tortuosity of the splenic artery|collapse of the esophagus|hepatic congestion}"
  statements:
    - "{the |}trachea{| and both main bronchi| and central airways} {is|are} {midline|patent|open|clear}{|, and no obstructive pathology was detected in the lumen}"
    - "{the |}{mediastinum|hila|mediastinal contours|soft tissues|upper abdomen|thyroid gland|adrenal glands|visualized osseous structures|upper abdominal organs in the sections|esophagus|main vascular structures|diaphragms|chest wall|liver and spleen|bone structures in the study area} {is|are|appear|} <normal>"
    - "{the |}{thoracic esophagus|pulmonary trunk|ascending aorta|descending aorta|main pulmonary artery} {calibration is normal|measures <big>|is wider than normal|diameter is <big>|is collapsed}"
    - "{the |}mediastinal {structures|vessels and heart} {could not be evaluated optimally|were evaluated as suboptimal} {because|since} {no contrast was given|the examination was unenhanced}"
    - "{PA and lateral|frontal and lateral|portable AP|two|single frontal} {view|views|radiograph|radiographs} of the chest{| were obtained| dated <date>}"
    - "{axial|helical|volumetric|thin-section} {images|sections} {were acquired|were taken|of the thorax were obtained} {without|with|after} {intravenous |IV |}contrast{| at 1.5 mm slice thickness}"
    - "{comparison is made with|compared with|reviewed against} {the |}{prior|previous} {CT|radiograph|study|examination}{| of <date>}"
    - "{clinical and laboratory correlation|follow-up|CT of the chest|a repeat radiograph|echocardiography|PET/CT|tissue sampling|continued annual screening} {is|would be} {recommended|advised|suggested}{| in 6 weeks| in 3 months| if symptoms persist}"
    - "{findings|results} were {discussed with|telephoned to|communicated to} {the referring physician|the ward team|the emergency department}{| on <date>}"
    - "{vertebral {body|corpus} heights are {preserved|maintained}|no significant interval change|no change|stable exam|normal chest|negative study|none|not available|see above|electronically signed|as far as can be seen|Lung-RADS 2|within normal limits|when examined in the lung parenchyma window|the patient is rotated|lung volumes are low|this is unchanged|this has resolved}"
    - "{the |}<anatomy>{| and <anatomy>} {is|are|appears|} {<normal>|intact|preserved|normally positioned|not well seen|partly imaged|<plain>|clear|thin}"
    - "{the |}<anatomy> {lies|is|remains|passes} {below|beside|behind|in front of} the <anatomy>"
    - "{the |}{esophagus|stomach|trachea|gallbladder|bowel} {contains|is distended with|is filled with} {fluid|debris|air|contrast}{| to the level of the <anatomy>}"
    - "{<anatomy>|<anatomy> and <anatomy>|<plain> <plain>}"
    - "<plain> {and|with|of|for|after|} <plain>{| <plain>}{| of the <anatomy>}{| {were|was|is} {reviewed|performed|noted|discussed|planned}}"
    - "{<number>-year-old|patient} {man|woman|male|female|} with {cough|dyspnea|chest pain|fever|weight loss|hemoptysis|syncope|a fall}"
