# Model-written. The notation is described in follow_up_shared.yaml.
again: "{||||a|a|follow-up|follow-up|a follow-up|repeat|a repeat|follow up|interval|short-interval follow-up|surveillance|a further|another|f/u}"
next: <again> <rec> <contrast>
unwanted: <again> <exam>
within: |
  10* in <wait>
  3* {in|in|within|at|after} {approximately |about |||}<wait>
  {in <wait>{' time| time| from now}|within the next <wait>|no later than <wait> from now|at an interval of <wait>|<wait> after {treatment|antibiotics|completion of therapy}|every <wait>|in <wait> (around <date>)}
advised: |
  3* {is recommended|is recommended|is recommended|recommended|is advised|is suggested|is warranted|is indicated|should be considered|could be considered|should be obtained|should be performed|is needed|is required|would be appropriate|would be prudent|may be helpful|would help|is requested|is advisable|can be obtained|should be arranged|would be of value|is due|advised}
  {would be beneficial|is encouraged|is in order|seems reasonable|is justified|is the safest course|might be considered|is strongly recommended|is appropriate|is called for|should follow|may be obtained}
advise: |
  3* {recommend|recommend|recommend|suggest|advise|consider|we recommend|I would suggest|please obtain|obtain|please arrange|schedule|would recommend|the patient needs|the patient should have|it would be reasonable to obtain|order|rec|the patient should return for|guidelines call for|this warrants|this merits|it is advisable to perform|plan for}
  {we advise|I recommend|strongly recommend|would consider|please consider|please schedule|request|propose|favor|kindly organise|it is best to obtain|the referrer should arrange}
why: "{||||||to {assess|confirm|document|ensure} {stability|resolution}|for further {evaluation|characterization|assessment}|to exclude {malignancy|an underlying mass|metastasis}|per Fleischner {Society |}{guidelines|criteria}|for staging|if clinically indicated|to assess for growth|as an outpatient|on a nonemergent basis|to evaluate the <finding>}"
given: "{if {the patient is |}high risk|in a high-risk patient|if symptoms persist|given the {smoking history|history of <disease>|size|morphology}|per {Fleischner guidelines|Lung-RADS|BTS guidance}|if there is clinical concern|after {treatment|<period> of antibiotics}|if not already done|as a precaution|for the <finding>|although stable for <period>|because of <period> of <problem>|therefore},"
advice_heading: "{RECOMMENDATION|Recommendation|RECOMMENDATIONS|Follow-up|FOLLOW-UP|Plan|Management|Next step|Suggested follow-up|Advice|Action}:"
clinic: "{clinic visit|clinical follow-up|clinical review|pulmonology consultation|office visit|follow-up with the surgeon|GP review|oncology appointment|repeat blood work|repeat spirometry|PSA recheck|thyroid function testing|bronchoscopy|repeat sputum culture|colonoscopy}"
dropped: "{is not {needed|necessary|required|indicated|recommended|warranted}|is no longer {needed|necessary|required|indicated|recommended}|has been cancel{|l}ed|is cancel{|l}ed|is unnecessary|can be omitted|was declined by the patient|is withdrawn|should be disregarded|can be cancel{|l}ed|need not be done}"
useless: "{is contraindicated|is contraindicated by the pacemaker|would not be helpful|is not needed|is unlikely to add information|has already been done|is not possible|cannot be performed|is not recommended|would be of little value|was nondiagnostic|was declined}"
advice: |
  7* {|||<given>} <advise> <next> <within> <why>
  5* {|||<given>} <next> {<within> <advised>|<advised> <within>} <why>
  4* {|||<given>} {<advise> <next>|<next> <advised>} <why>
  3* <advice_heading> <next> {<within>|<within>|, <wait>|(<wait>)|} <why>
  2* {<next> <within>|<rec> {follow-up|f/u|surveillance|recheck} <within>} {|<why>|<advised>}
  3* {further {evaluation|assessment|characterization|workup}|correlation|follow-up|reassessment|confirmation|surveillance} {with|by|by means of|using} {|a }<rec> <contrast> {||<within>} <advised>
  2* <advise> {further evaluation|correlation|follow-up|reimaging|characterization|monitoring} {with|by|via} <rec> <contrast> {|<within>} <why>
  2* {this|the <finding>|it|the lesion} {could|can|should|would|may} be {better |further |best |}{evaluated|characterized|assessed|followed|confirmed|rechecked|monitored} {with|by|on} <rec> <contrast> {||<within>}
  3* {<advise> a ⟦2<interval_adj>⟧ {follow-up |interval |}<rec> <why>|{a |}⟦2<interval_adj>⟧ {follow-up |follow-up with |repeat }<rec> {<advised>|}}
  2* {{continue|resume|recommend|return to|continue with} ⟦2{annual|annual|yearly}⟧ {screening with |surveillance with |follow-up |}<rec>|{continue|recommend} {screening|surveillance} with <rec> {⟦2annually⟧|⟦2yearly⟧|in <wait>}|⟦2{annual|yearly|semiannual}⟧ <rec> <advised>}
  {Lung-RADS {1|2}: |}continue ⟦2annual⟧ screening with ⟦3{LDCT|low-dose CT|low-dose chest CT}⟧ in ⟦212 months⟧
  3* {<advise> <next>|<next> <advised>} {at|in} <wait>{, then| and then|, and again|, and if stable, again| and, if unchanged,|; thereafter} {at <interval>|at 18-24 months|every 2 years until 5 years|annually|yearly for <few> years}
  {<advise> <next>|<next> <advised>} <within> ~ if {stable|unchanged}, {repeat|rescan|a further scan is due} {at|in|after} <interval>
  2* {<advise> {follow-up|follow-up imaging|repeat imaging|reimaging|imaging surveillance|a repeat study} <within>|{follow-up|imaging follow-up|a repeat scan|⟦3radiographic⟧ follow-up|interval imaging} <within> <advised>|{rescan|re-image|repeat|repeat the study|recheck with imaging} <within>} <why>
  {in|after} <wait>, {<advise> <next>|<next> <advised>} <why>
  {<next> <advised>|<advise> <next>} ~ {this should be done|the suggested interval is|timing:|it should take place|ideally|interval:} {in |}<wait>
  {modality|recommended exam|recommended study|follow-up exam}: <rec>{;| ~|,} {interval|time frame|due in|when}: <wait>
  3* {<exam1> <useless>|{as|since|because} <exam1> <useless>}{;|,| ~|, so} {<advise> ⟦3<exam2>⟧|⟦3<exam2>⟧ <advised>} {|instead|<within>}
  {<advise> ⟦3<exam1>⟧ {|<within>}{ rather than|, not| instead of| in preference to} <exam2>|{rather than|instead of} <exam2>, <advise> ⟦3<exam1>⟧ {|<within>}}
  3* {the <finding> is {incompletely|poorly|not well} {evaluated|characterized|seen} on {this|the current|today's} <modality>|{this|today's} <modality> {is limited|is inconclusive|shows <finding>}|the <finding> {was not seen on|is new since} the {prior|previous} <modality>}{;| ~|, and} {<advise> <next>|<next> <advised>} {|<within>}
  2* {the {prior|previous|last} report {recommended|advised|suggested} <unwanted> in <interval1>|<unwanted> in <interval1> was {previously |originally |initially }{recommended|planned}}{ ~|;|, but} {given the growth,|in view of the change,|now|instead,|we now} {recommend|advise|suggest} <next> {in ⟦2<interval2>⟧|in ⟦2<interval2>⟧|}
  <advise> <next> in ⟦2<interval1>⟧ {rather than|instead of|, not} {the usual |in |the previously advised }<interval2>
  2* {<advise> <clinic> in <interval> and <next> <within>|<advise> <next> <within>{ and|, with|;} <clinic> in <interval>|<advise> <next> {now |}and <clinic> in <interval>|{treat with antibiotics|steroids} for <period>{, then| and} {obtain|repeat} <rec> <within>}
  {this is the <interval_adj> follow-up|the <finding> has been stable for <period>|it has been <period> since <event>}{;| ~} {the next <rec> is due|<advise> <next>|one more <rec> <advised>} <within>
  {if {the patient is |}low risk, no follow-up is {needed|required}|no routine follow-up for low-risk patients}{;| ~} {if high risk,|for high-risk patients,|otherwise} {optional|consider|} <rec> {at|in} <wait>
  {<advise> <rec> or {biopsy|tissue sampling}|{biopsy|referral to pulmonology|surgical consultation} {and|or} <rec> <advised>|<advise> <rec> or <rec>} <why>
  {<rec> {would|may|could|might} {better characterize this|clarify|help distinguish the two|be more sensitive|settle the question|be the next step|be confirmatory|be the study of choice}|the {best next test|next step|preferred modality} is <rec>|this {needs|requires|deserves|calls for} <rec>} {||if concern persists}
  {no {biopsy|intervention|treatment} is needed|biopsy is not recommended}{, but|;| ~} <next> <within> <advised>
  3* {<advise> that|it is recommended that|we ask that} {a |}<rec> be {performed|obtained|repeated|arranged|scheduled} {<within>|<within>|} <why>
  3* {the|a} <rec> should be repeated <within> <why>
  2* {repeat|please repeat|redo|book|get|arrange|request|proceed to|proceed with} {the |a |}<rec> <contrast> {<within>|<within>|} <why>
  2* {the patient {should|will|is to|ought to} {return|come back|be rescanned|be re-imaged}|bring the patient back|recheck|reassess|re-evaluate|follow up} {<within> {for|with} {a |}<rec>|with {a |}<rec> <within>}
  2* {to {assess|confirm} stability|for further evaluation|for {completeness|reassurance|confirmation}|to be safe}, <next> {|<within>} <advised>
  2* {Lung-RADS {3|4A|category 3}|BI-RADS 3|TI-RADS {3|4}|probably benign|Fleischner|Bosniak IIF}{:|,| -|;} {⟦2<interval_adj>⟧ <rec>|<rec> <within>|<advise> <rec> <within>}
  {f/u|F/U|rec|rpt|next} <rec> {|in|@|x} <wait>
  {a follow-up interval of <wait> <advised>|the {next|follow-up} {scan|study|examination} {should be|is due|can wait until} <within>|<wait> {would be|is} a {reasonable|suitable} interval for <next>|allow <wait> before <next>}
  {it would be {prudent|worth|helpful|sensible} to {get|obtain|add}|there should be a low threshold for|consideration should be given to|I would favor|my advice is|the recommendation is for|the patient {may|would} benefit from|the patient is a candidate for|we will arrange|the findings justify} <next> {|<within>}
  {the nodule|the <finding>|this} {should be|needs to be|can be|must be} {followed|rechecked|watched|re-imaged|followed up} {<within>|<within> {with|by} <rec>|to resolution with <rec> <within>}
  {the {interval|follow-up} is {shortened|extended|changed}|{shorten|extend} the {interval|follow-up}} from <interval1> to ⟦2<interval2>⟧
  {the planned|the scheduled|the previously recommended} <exam1> {in <interval1> |}{is cancel{|l}ed|is no longer needed|is replaced|should be deferred}{;| ~} {instead, |}{<advise> ⟦3<exam2>⟧|⟦3<exam2>⟧ <advised>} {|in ⟦2<interval2>⟧}
  {<next> {in <wait> |}<advised>|<advise> <next> {in <wait>|}}{;| ~|, as} <exam> {is not needed|is not indicated|would not help|is contraindicated}{| at this time}
  {the {prior|earlier} recommendation for|as previously recommended, the plan for} <rec> in <wait> {still stands|remains appropriate|is unchanged}
  {no need for <exam1>|<exam1> is unnecessary|do not wait <interval>}{;| ~|,} {⟦3<exam2>⟧ {will suffice|is sufficient|is preferred}|go straight to ⟦3<exam2>⟧}
  <advise> <next> <within>{, to complete <period> of surveillance|, for a total of <period>|, after <period> of treatment|, since the <finding> has been stable for only <period>|, given growth over <period>| and then annually}
  {if the <finding> persists|if there is ongoing concern|should symptoms continue|if pain persists for more than <period>|if not previously characterized}, {<rec> {could|may|can} be {obtained|performed|considered}|consider <rec>}
  {the current|this} <exam1> {cannot exclude <finding>|is nondiagnostic|does not answer the question}{;|, so| ~} ⟦3<exam2>⟧ <advised>
no_advice: |
  3* {no {further |routine |additional |dedicated |}{follow-up|imaging|imaging follow-up|follow-up <exam>|<exam>} is {needed|required|recommended|necessary|indicated}|{we do not recommend|there is no need for|there is no indication for} <unwanted> {|in <interval>}}⊘2⊘3
  4* {the {previously {recommended|advised|suggested}|planned|scheduled} {<exam> in <interval>|<interval_adj> {follow-up|follow-up <exam>|<exam>}|<exam>}|<unwanted> {in|at} <interval>} <dropped>⊘2⊘3
  2* {<unwanted> in <interval> {was|had been} {recommended|advised|planned}{| previously}|the {prior|previous|outside} report {recommended|advised} <unwanted> in <interval>}{ ~|;|, but} {this <dropped>|the patient declined|that is the present study|as the <finding> has resolved, this <dropped>|it has now been done}⊘2⊘3
  {stable for <period>|unchanged over <period>|after <period> of stability}, {so |}{no further <exam> is needed|surveillance can stop|follow-up is complete|considered benign}⊘2⊘3
  {cancel|please cancel|do not schedule|the patient {declines|refused}|discontinue} the {<exam> {due |planned |}in <interval>|<interval_adj> <exam>}⊘2⊘3
  2* <advise> {<clinic> {in|within} <interval>|biopsy|tissue sampling|clinical correlation|referral to {pulmonology|thoracic surgery}|further imaging|follow-up imaging as clinically indicated|comparison with prior {imaging|CT|radiographs}|antibiotics for <period>|attention on follow-up|{CT|ultrasound}-guided biopsy}
  <advise> <unwanted> in <interval> ~ {correction:|on reflection,|however, the old films have arrived, and|disregard that:} {this <dropped>|no follow-up is needed}⊘2⊘3
  2* {<advise> <unwanted> in <interval>|<unwanted> in <interval> <advised>} ¶{however,|on reflection,|after review of the old films,|after speaking with <doctor>,|update:} {this {recommendation|follow-up} {is withdrawn|is cancel{|l}ed|no longer applies}|no follow-up is needed after all}⊘2⊘3
  {<unwanted> in <interval> would {normally|usually|ordinarily} be {advised|recommended}|guidelines would suggest <unwanted> in <interval>}, but {the patient is in hospice|the patient has declined|it is not needed here|the nodule is calcified and needs none}⊘2⊘3
  {<advice_heading> {none|no follow-up|no further imaging|clinical follow-up only}|neither <exam> nor <exam> is {needed|indicated}|this {does not need|does not require|does not warrant|needs no} {follow-up|<unwanted>|<unwanted> in <interval>}}⊘2⊘3
  {as recommended|as advised <ago>|per the prior report}, {this|the present} <exam> was {performed|obtained} {at|after} <interval>
other_time: |
  2* {the <finding> {has been|is} {stable|unchanged|present}|stable|no change|no growth} {for|over|for more than|for at least|over the past} <period>
  2* {{HISTORY: |INDICATION: |}<problem> {for|x|for the last|lasting} <period>|<interval_adj> history of <problem>|{HISTORY: |}<period> of <problem>}
  2* {<period> {after|post|since|status post} <event>|<event> <ago>|{completed|on|finished|continue} <period> of {chemotherapy|antibiotics|anticoagulation|steroids}|quit smoking <ago>}
  3* {<clinic> {in|within|after} <interval> {|<advised>|is scheduled}|{the patient will be seen in|return to|review in} clinic in <interval>|{recheck|repeat} {labs|creatinine|TSH|CBC|tumor markers} in <interval>|annual {flu vaccination|physical|clinic review} <advised>}
  3* {this is the|INDICATION:|reason for exam:|the patient returns for the|HISTORY:|this study completes the} {<interval_adj>|<interval_adj>|annual} {follow-up|follow-up <exam>|surveillance <exam>|screening} {|of a lung nodule|as recommended|for <disease>}
  {<few>-month-old {infant|boy|girl}|aged <teen> months|<tens> weeks pregnant|<age> years old|smoked for <tens> years|doubling time of <image> days}
  {{the|} <finding> {developed|grew|resolved|appeared|doubled} {over|within|in} <period>|<interval_adj> stability {is documented|suggests a benign cause}|the interval between the studies is <period>|<problem> resolved after <period>}
  {{anticoagulation|treatment|a sling|observation|physiotherapy} for <period> <advised>|{surgery|biopsy|stent removal|device check} is {planned|scheduled} in <interval>|{see|refer to} {the surgeon|cardiology|the chest clinic} within <interval>}
other_exam: |
  4* {EXAM|EXAMINATION|Study|TECHNIQUE|Procedure|Exam type}: <exam> <contrast>
  2* {<exam> <contrast> was {performed|obtained|acquired|done}|{follow-up|repeat} <exam> {was performed|shows no change|demonstrates improvement}|<exam> {shows|demonstrates|reveals} <finding>}{||, as recommended|, as requested}
  2* {the <finding> was {better |also |first |}{seen|characterized|evaluated} on|correlated with|see the separate report of|as shown on|the patient has already had|this was confirmed by} {the prior|a recent|the earlier|the same-day|an outside} <exam>
  <exam> <useless>
  {INDICATION|HISTORY}: {abnormal <exam>|<finding> on <exam>|<problem>; <exam> was recommended on a prior study|referred for <exam>}
  {<exam> {has limited sensitivity for|cannot exclude|is insensitive to} {small lesions|early disease|subtle fractures}|evaluation is limited on this <exam>}
first_advice: "{<advise> <again> <exam1> in <interval1>|<again> <exam1> in <interval1> <advised>|<advice_heading> <exam1> in <interval1>}"
advice_addendum: |
  4* {<advise> <again> ⟦3<exam1>⟧ in <interval1>|<again> ⟦3<exam1>⟧ <advised> in <interval1>} ¶<addendum> <review> {the {follow-up |recommended |}interval {should be|is changed to|is shortened to|is extended to|should read|is} ⟦2<interval2>⟧{||, not <interval1>| rather than <interval1>}|{the follow-up|the study|the ⟦3<exam1>⟧} should be {done |performed |}in ⟦2<interval2>⟧{| instead| instead of <interval1>}|{please change|amend} <interval1> to ⟦2<interval2>⟧}⊘2⊘3
  2* {<advise> <again> <exam1> in <wait>|<again> <exam1> <advised>|<advise> <exam1>} ¶<addendum> <review> {the recommended {exam|study|modality} {is|should be} ⟦3<exam2>⟧{|, not <exam1>}|⟦3<exam2>⟧ should {replace|be done instead of} the <exam1>|<exam1> is contraindicated; {use|obtain} ⟦3<exam2>⟧ instead}⊘2⊘3
  2* <first_advice> ¶<addendum> <review> {{instead, |please disregard the above ~ |the recommendation is revised: }<advise> ⟦3<exam2>⟧ in ⟦2<interval2>⟧|⟦3<exam2>⟧ <advised> now instead{| of waiting <interval1>}}⊘2⊘3
  4* <first_advice> ¶<addendum> {<review>|<review>|the <finding> is unchanged from <old>, so|outside images show <period> of stability ~} {{the {follow-up|recommended <exam1>|<exam1>|above recommendation}|follow-up} <dropped>|no {further imaging|follow-up} is {needed|required}}⊘2⊘3
  {no follow-up is needed|no further imaging is required} ¶<addendum> <review> <advise> <next> <within>⊘2⊘3
  2* <first_advice> ¶<addendum> {please {disregard|ignore} the {follow-up |}recommendation{| above}|the recommendation for <exam1> is {retracted|rescinded|withdrawn}|the patient has {declined|opted against} {follow-up|further imaging}|the patient will go to {biopsy|surgery} instead, so the <exam1> is cancel{|l}ed}⊘2⊘3
  <advise> ⟦3<exam1>⟧ in <interval1> ¶<addendum> {given the {history|risk factors}, |}{{bring the follow-up forward to|follow-up is moved to|the interval is corrected to|rescan in} ⟦2<interval2>⟧|<interval1> was {a typo|an error|too long} ~ {the correct interval is|it should be} ⟦2<interval2>⟧}⊘2⊘3
