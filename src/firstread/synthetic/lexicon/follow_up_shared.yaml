# Model-written. Each line of a rule is a pattern, and "3* " before it triples its chance. A pair of
# numbers is a range. {a|b|} chooses, <name> is a rule, and <name1> keeps its wording within a scene.
# ⟦0…⟧ marks a size, ⟦1…⟧ a date, ⟦2…⟧ an interval and ⟦3…⟧ an examination. ⊘0 to ⊘3 forbid other
# scenes of the passage to mark that field. ~ parts sentences, and what follows ¶ ends the passage.
# ↑ allows a scene only at the start, where its bare "nodule" cannot be another organ's.
# A rule that is in several files of a language has the lines of all.
# A frame is written once for three roles, which differ only in <role_noun> and the like: a lung
# nodule (lung_frame), another thing in the same place (chest_frame), and a thing elsewhere (body_frame).
distractor: "{bracket|ridge|pocket|segment|marker|band}"
plan: |
  5* nodule
  7* other_size
  4* no_advice
  2* no_nodule
  3* advice
  5* nodule
  5* nodule other_size
  3* other_size nodule
  4* nodule nodule
  2* nodule filler
  2* filler nodule other_size
  2* other_size
  2* other_size {other_size|no_nodule|filler}
  2* no_nodule {other_size|filler|other_date|no_advice}
  2* comparison
  4* other_date comparison
  4* comparison other_date
  2* comparison {filler|comparison|nodule} {other_date|}
  2* other_date {no_comparison|other_date|filler}
  no_comparison {other_date|filler|nodule}
  10* advice
  7* {other_time|other_exam} advice
  4* advice {other_time|other_exam}
  3* filler advice {other_time|other_exam|}
  2* {other_time|other_exam} {other_time|other_exam|filler|}
  4* {other_time|other_exam|filler|nodule|} no_advice
  5* nodule advice
  2* other_size advice
  2* {other_exam|other_date} comparison nodule
  2* comparison {nodule|other_size|filler} {advice|no_advice}
  nodule advice other_date
  filler {filler|other_exam}
  2* size_addendum {|filler|other_date}
  2* date_addendum {|filler|other_date}
  4* {|filler|nodule} advice_addendum
  2* {nodule|advice|advice|comparison} idle_addendum
now: ⟦0<size>⟧
prior: ⟦1<date>⟧
wait: ⟦2<interval>⟧
rec: ⟦3<exam>⟧
few: [2, 9]
teen: [10, 19]
n: [1, 12]
tens: [10, 48]
image: [4, 320]
age: [24, 91]
digit: [0, 9]
day: [1, 28]
upper_day: [13, 28]
minute: [10, 59]
yy: |
  6* {1|2|2}{0|1|2|3|4|5|6}
  {0|1}{7|8|9}
year: 20<yy>
mm: |
  3* 0{1|2|3|4|5|6|7|8|9}
  1{0|1|2}
dd: |
  0{1|2|3|4|5|6|7|8|9}
  2* <upper_day>
  1{0|1|2}
iso: <year>-<mm>-<dd>
clock: "{0<digit>|<teen>|2{0|1|2|3}}:<minute>"
whole: |
  5* <few>
  2* <teen>
  <tens>
decimal: "{0|0|1|1|1|2|2|3|4|5}<point>{1|2|3|4|5|6|7|8|9}"
size: |
  22* <whole> mm
  3* <whole>mm
  9* <decimal> cm
  <decimal>cm
  {1|1|2|3|4|5|1<point>0|2<point>0} cm
  2* <whole><point><digit> mm
  5* <whole><by><whole> mm
  4* <decimal><by><decimal> cm
  {<decimal><by><decimal><by><decimal> cm|<whole><by><whole><by><whole> mm}
  {<whole> mm x <whole> mm|<decimal> cm x <decimal> cm}
  {2-3|3-4|4-5|4-6|5-6|6-8|2-4|3-5|7-8|1-2} mm
by: "{ x | x | x | x |x| × | X }"
doctor: "{Dr.|Dr|Dr.} {XXXX|XXXX|A.|B.|K.|M.|R.|___}"
extra: |
  24* {}
  4* filler
  2* other_size
  2* other_date
  2* other_time
  other_exam
  3* nodule
  2* comparison
  filler {other_date|other_size|other_time|filler}
gap: |
  3* <whole> mm
  2* <decimal> cm
  <few> cm
limit: |
  4* {2|3|4|4|5|6|6|8|10|15} mm
  {1|1<point>5|2|3} cm
slice: |
  {1|1<point>25|0<point>625|2|2<point>5|3|5} mm
