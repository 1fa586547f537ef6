# Model-written. The notation is described in follow_up_shared.yaml.
dated: "{of|from|from|dated|dated|performed on|obtained|done on|on|acquired on|}"
old: |
  7* the <earlier> <study> <dated> <prior>
  2* the <prior> <study>
  {<study>|<earlier> <study>} {<prior>|(<prior>)}
  2* <prior>
  {the <study> {from|of|performed|obtained|} ⟦1<ago>⟧|⟦1yesterday⟧'s <study>|the <study> {from|of} ⟦1{yesterday|last week|last month|last year|the previous day|earlier today}⟧}
listed: "{<modality> <prior>|<modality> <dated> <prior>|<modality>, <prior>|<prior>|<prior> <modality>|<modality> (<prior>)|<prior> at <clock>}"
compare_heading: "{COMPARISON|COMPARISON|Comparison|Comparisons|COMPARISON STUDY|Prior|Priors|Prior studies|Previous imaging|Comp|Compared with|Reference study|Correlation|Relevant priors|Date of prior exam|Last study}{:|:|:|:| -|}"
event: "{surgery|lobectomy|wedge resection|biopsy|CABG|bronchoscopy|thoracentesis|mastectomy|transplant|pacemaker insertion|port placement|radiotherapy|chemotherapy|ablation|fall|admission|discharge|intubation|CT-guided biopsy|stent placement|clinic visit|spirometry|colonoscopy|ECG}"
comparison: |
  6* <compare_heading> <listed>
  3* <compare_heading> <listed>{,|;| and} <listed>{||, and <listed>|; <listed>}
  3* {comparison is made {with|to}|compared {with|to}|correlation is made with|reference is made to|read alongside|reviewed together with|the study is compared with|interpreted in conjunction with|cf.|comparison was made with} <old> {||and <old>}
  3* {compared {with|to}|in comparison {with|to}|since|relative to|when compared with|versus} <old>, {there is no significant change|the <finding> {is stable|has improved|has increased|is new|has resolved}|there is new <finding>|aeration has improved}
  4* {the <finding> is|<finding>,|appearances are|findings are|<finding>} {unchanged|stable|new|improved|worse|similar|not significantly changed|increased|smaller} {since|from|compared with|relative to|when compared to} <old>
  {no {significant |interval |}change|progression|interval improvement|stable disease} {since|from|compared to} <old>
  2* the <finding> {{seen|noted|described|reported} on <old> {has resolved|persists|is unchanged|is no longer seen}|was {not |already |also |first }{present|seen|visible} on <old>|dates back to <old>}
  <old> {is available for comparison|was reviewed|serves as the baseline|is used for comparison|showed <finding>|was normal|has been retrieved}
  {the {most recent|last|latest|only} {comparison|prior|prior study|<modality>} {is from|is dated|was on|dates from}|the patient was last {imaged|scanned} on|multiple priors, most recently|prior studies dating back to} <prior>{||; an older one is from <prior>}
  2* {outside|external} <study> <dated> <prior>{,|} {imported|uploaded|received|submitted|loaded into PACS|reported|reinterpreted} {on |}<date>{|, was reviewed|, is used for comparison}
  {images {imported|received|uploaded} on <date> {were acquired on|are from|date from}|on <date> we received the outside <study> of} <prior>
  2* {{today's|the current|this} <study> {(<date>)|of <date>|dated <date>} is compared {with|to} <old>|{exam date|date of study|DOS}: <date>{ ~|,|;|} <compare_heading> <listed>|<compare_heading> <listed>{ ~|;|} {exam date|current study|DOB|signed}: <date>}
  2* {{after|following|status post} <event> on <date>, {the <finding> is unchanged from|comparison is made with} <old>|compared with <old>, {taken|obtained} {before|after} the <event> {of|on} <date>, there is less <finding>|since <old>, the patient has {had|undergone} <event> {on <date>|(<date>)}}
  {no prior {CT|MRI} is available|there is no recent comparison}{;|, but| ~} {comparison is made with|correlation is with} the {radiograph|chest x-ray|ultrasound} <dated> <prior>
  {PRIOR|previous|last|most recent prior|baseline|outside} <modality>{:| -| was| dated|,} <prior>
  {c/w|comp. to|vs|vs.|unchanged c/w|no change vs} {prior |}<modality> {|of|from} <prior>
  {on|in|at the time of|looking back at|in retrospect, on} <old>, {the <finding> was {smaller|absent|already present|larger}|there was no <finding>|the lungs were clear}
  {this|the <exam>|the examination} {was|is|has been} {compared|correlated|read|reviewed} {with|against|alongside} {the studies|prior examinations|radiographs|CTs} {of|from|dated} <prior>{,| and} <prior>{|, and <prior>}
  {<modality> {on|of|from} <prior> {showed|demonstrated|was negative for} <finding>|the patient had a <modality> on <prior>, {which is available|which I have reviewed|used here for comparison}}
  {the request of <date> asks for comparison with|reported on <date> with reference to|signed <date> after review of|at the meeting on <date> we reviewed} <old>
  <compare_heading> <modality> <prior> {(report {signed|issued|finalized} <date>)|(imported <date>)|(before the <event> of <date>)|; <event> <date>}
  {two|three|several} {priors|earlier studies} are available{:|, from|, dated} <prior> and <prior>
  <compare_heading> {<modality> |}⟦1{<ago>|yesterday|earlier today|the previous day}⟧
no_comparison: |
  3* {<compare_heading> {none|none available|no priors|N/A|XXXX}|no {prior|previous|earlier} {studies|imaging|exams} {|are }available{| for comparison}|this is the baseline study|no comparison available}⊘1 {||~ <other_date>|~ <other_date>}
  {no {comparison|prior imaging} {is |was |}available {as of|on|at the time of reporting on|since the <event> on} <date>|outside {images|films} were requested on <date> {but have not arrived|and are pending}|first <modality> at this hospital, <date>; no priors}⊘1
other_date: |
  4* {exam date|EXAM DATE|date of {exam|examination|study|service}|study date|date|performed|acquired|DOS|scan date|report date|order date|accession <image><image>, date}{:|:|} <date> {||<clock>}
  2* {{EXAM|EXAMINATION|study|procedure}: <exam>{,| -| performed on| dated|} <date>|<exam> <contrast>{,| -|} <date> <clock>|{this|the current|today's} <study> was {performed|obtained|acquired} on <date>}
  4* {electronically signed|signed|dictated|transcribed|finalized|verified|reported|approved|authorised|read} {by <doctor>|by the radiologist|} {on|on|:|,} <date> {||at <clock>|<clock>}
  2* {findings|results|critical result|the comparison findings} {were |}{discussed with|communicated to|called to|sent to|acknowledged by} {<doctor>|the referring team|the GP|the nurse} {on <date>|at <clock> on <date>|, <date>}
  {DOB|date of birth|born|D.O.B.|LMP|admitted}{:|} <date>
  4* {status post|s/p|history of|prior|previous|the patient underwent|HISTORY:|changes from the|stable changes since the} <event> {on|on|in|dated|of|performed} <date>
  {the |}{pacemaker|chest tube|port|PICC|stent|drain|valve} {was |}{placed|inserted|removed|exchanged} {on |}<date>{|, unchanged in position}
  2* {<problem> {since|starting|beginning on|with onset} <date>|<disease>{,|} {diagnosed|treated|in remission since} <date>|{chemotherapy|radiation|antibiotics|immunotherapy} {completed|started|ended} {on |}<date>|quit smoking <date>}
  {creatinine|eGFR|PSA|D-dimer|CEA|sputum culture|pathology|blood work} {from|on|dated|of} <date> {was normal|was elevated|was reviewed|is pending|, higher than on <date>}
  {the next {appointment|visit}|<event>|tumor board|clinic review} is {scheduled|planned|booked|due} {for|on} <date>
  {<problem> {began|started}|<event> {was|took place}|the patient fell} {<ago>|yesterday|last week}
  2* {{the|a} {follow-up|next|repeat} {scan|study|appointment} is {booked|scheduled|due|planned} {for|on} <date>|{ordered|requested|referral received|consent obtained} {on |}<date>|{printed|page 1 of 2, printed|last updated|protocol version} <date>}
  {<exam>|<exam> <contrast>} {of|dated|on|} <date>:
  {today|today's date|current exam|current study|this examination}{:|,| is dated} <date>
  {<event>|<disease> diagnosed|symptom onset|injury|trauma|positive COVID test|last dose|vaccination}{:|,| on|} <date>
date_addendum: |
  4* {<compare_heading> <modality>|compared with the <study> of|unchanged since the <study> dated} <date1> ¶<addendum> {the {comparison|prior} {study|exam} {is dated|was performed on|is from|was actually on} ⟦1<date2>⟧{|, not <date1>}|the {correct |}comparison date {is|should read|should be} ⟦1<date2>⟧{| rather than <date1>}|<date1> {was entered in error|is wrong}; the prior study is from ⟦1<date2>⟧}⊘1
  2* {<compare_heading> none|no prior studies are available|<compare_heading> <listed>} ¶<addendum> {the|an outside} <study> <dated> <prior> {is now available|has been received|has now been reviewed|was imported on <date>}{| ~ no change}
  <compare_heading> <modality> <date1> ¶<addendum> the {comparison|study of <date1>} {belongs to another patient|was listed in error} ~ {there are no priors|no comparison is available}⊘1
  <compare_heading> <modality> <date1> ¶<addendum> {the comparison was {misdated|listed incorrectly} ~ {it was performed on|the correct date is}|the date of the prior study is corrected to|comparison was in fact made with the study of} ⟦1<date2>⟧⊘1
