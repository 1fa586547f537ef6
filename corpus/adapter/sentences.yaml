# Model-written. Sentences for each fact of the built-in scenarios of `firstread curate contrastive`.
# In {A|B}, A states the fact's `true` clause and B its `false` clause.
refund:
  receipt:
    - She came in {with|without} her receipt.
    - The shopper {kept|lost} the receipt.
    - He {can|cannot} produce a receipt.
    - The receipt is {in his wallet|nowhere to be found}.
    - The buyer {still has|no longer has} the till slip.
    - Her receipt is {not missing|missing}.
    - "{A|No} receipt came with the return."
    - The customer {saved|shredded} the receipt.
  damaged:
    - The item has {visible|no} damage.
    - It came back {broken|intact}.
    - Staff found {a|no} fault with it.
    - The product is in {ruined|perfect} condition.
    - It {did not survive|survived} the trip unharmed.
    - The goods {are|are not} damaged.
    - "{Something|Nothing} on it is broken."
    - The clerk marked it as {damaged|flawless}.
  member:
    - She {belongs|does not belong} to the club.
    - He {has|has never} joined the club.
    - The buyer's club membership is {active|cancelled}.
    - The shopper is {on|not on} the member list.
    - The customer {joined|left} the club in May.
    - She shops as a {member|non-member}.
    - He holds {a|no} club membership.
    - The buyer {is still|is no longer} a member.
appointment:
  referral:
    - She arrived {with|without} a referral letter.
    - His doctor {wrote|never wrote} a referral.
    - "{A|No} referral letter is on file."
    - The referral letter is {attached|missing}.
    - He {holds|lacks} a written referral.
    - The patient {got|did not get} a referral letter.
    - Her referral letter is {not lost|lost}.
    - Reception {has|has not} received a referral.
  insured:
    - Her health insurance is {active|cancelled}.
    - He has {full|no} medical insurance.
    - The patient {is|is not} covered by insurance.
    - She {renewed|dropped} her insurance last week.
    - He {carries|lacks} health cover.
    - His insurance {has not|has} lapsed.
    - The form lists her as {insured|uninsured}.
    - The patient {still has|no longer has} insurance.
  fever:
    - Her temperature is {high|normal}.
    - He {is|is not} running a fever.
    - The nurse found {a|no} fever.
    - The patient is {febrile|afebrile}.
    - Her fever has {returned|gone}.
    - He came in {with|without} a fever.
    - The thermometer {confirmed|ruled out} a fever.
    - She {is not|is} free of fever.
release:
  tests:
    - Every test {passed|failed} last night.
    - The test run was a {success|failure}.
    - "{None|Most} of the tests failed."
    - The build {got|did not get} through its tests.
    - Testing ended {without|with} failures.
    - The test suite is {green|red}.
    - QA reports that the tests {succeeded|broke}.
    - The code {passes|fails} its tests.
  manual:
    - The user guide is {current|outdated}.
    - The manual {has|has not} been updated.
    - The manual describes the {latest|old} version.
    - "{Nothing|Much} in the manual is stale."
    - Writers {brought|never brought} the manual up to date.
    - The handbook {needs no|needs} updating.
    - The manual {covers|omits} the recent changes.
    - The guide {is no longer|is still} out of date.
  backup:
    - The team {took|skipped} the backup.
    - "{A|No} backup exists."
    - The data {was|was not} backed up.
    - The only backup job {finished|crashed}.
    - "{Someone|Nobody} made a backup."
    - The admin {remembered|forgot} to make a backup.
    - Work began {with|without} a backup.
    - We {did|did not} save a backup copy.
car_hire:
  licence:
    - Her licence {is still|is no longer} valid.
    - His licence {runs out next|ran out last} year.
    - The driver showed {a current|an expired} licence.
    - The licence {has not|has} expired.
    - Her driving licence is {in|out of} date.
    - He {renewed|never renewed} his expired licence.
    - The clerk found the licence {valid|lapsed}.
    - The licence's expiry date is in the {future|past}.
  deposit:
    - She {paid|withheld} the deposit.
    - The deposit is {settled|outstanding}.
    - We received {the|no} deposit.
    - He {managed|refused} to pay the deposit.
    - The deposit payment {went|never went} through.
    - "{None|All} of the deposit is still owed."
    - The driver {has|has not} put down the deposit.
    - The booking came {with|without} a deposit.
  accident:
    - Her record shows {one|no} accident.
    - He has {twice|never} crashed a car.
    - The driver {has|has no} past collisions.
    - She {admits|denies} ever having an accident.
    - His history {is not|is} free of accidents.
    - The insurer lists {two|zero} crashes for her.
    - He has driven for years, {with|without} accidents.
    - She {has|has never} been in a crash.
inspection:
  extinguisher:
    - The kitchen has {a|no} fire extinguisher.
    - The fire extinguisher is {present|missing}.
    - The inspector {found|could not find} an extinguisher.
    - The site {keeps|lacks} a fire extinguisher.
    - "{Two|No} extinguishers are on the premises."
    - The owner {installed|removed} the only extinguisher.
    - They operate {with|without} a fire extinguisher.
    - An extinguisher {is|is not} provided.
  fridge:
    - The fridge is {running well|out of order}.
    - The refrigerator {keeps|fails to keep} food cold.
    - "{Nothing|Something} is wrong with the fridge."
    - The fridge {is still|is no longer} working.
    - The inspector found the fridge {functional|faulty}.
    - The fridge {has not|has} broken down.
    - Their refrigerator {cools|does not cool} properly.
    - The broken fridge {was|was never} repaired.
  gloves:
    - The cooks {always|never} wear gloves.
    - Chefs handle food {with|without} gloves.
    - "{All|None} of the cooks had gloves on."
    - The cooks work with {gloved|bare} hands.
    - Gloves {are|are not} worn in the kitchen.
    - "{Every|No} chef uses gloves."
    - The kitchen staff {use|refuse} gloves.
    - The cooks have {started|stopped} wearing gloves.
delivery:
  late:
    - The parcel came {behind|on} schedule.
    - The courier {missed|met} the delivery deadline.
    - There was {a long|no} delay.
    - The package {did not arrive|arrived} when promised.
    - Delivery was {overdue|punctual}.
    - It turned up {after|by} the agreed time.
    - The order {was|was not} delayed.
    - It reached us {with|without} delay.
  wet:
    - The carton was {soaked|dry}.
    - The box {got|never got} wet.
    - The packaging {did not stay|stayed} dry.
    - There was {a lot of|no} water on the box.
    - The box felt {damp|dry} all over.
    - "{Most|None} of the cardboard was wet."
    - The buyer took in a {dripping|dry} box.
    - The box {was|was not} soggy.
  polite:
    - The driver was very {courteous|rude}.
    - The courier spoke {politely|rudely}.
    - The courier had {good|awful} manners.
    - The driver {thanked|insulted} the buyer.
    - The delivery man was {never|very} impolite.
    - The courier treated us {with|without} courtesy.
    - She found the courier {respectful|offensive}.
    - The driver {was|was not} civil.
adoption:
  garden:
    - Their home has {a large|no} garden.
    - They live in a house {with|without} a garden.
    - The family {owns|lacks} a garden.
    - There {is|is not} a garden at their house.
    - The visitor saw that they {have|have no} garden space.
    - Their flat {comes|does not come} with a garden.
    - They {still|no longer} have a garden.
    - "{A|No} garden belongs to the property."
  allergy:
    - Their son has {a|no} dog allergy.
    - The girl tested {positive|negative} for dog allergy.
    - Dogs {always|never} give the child allergic symptoms.
    - A doctor {confirmed|ruled out} the boy's dog allergy.
    - Their daughter {is|is not} allergic to dogs.
    - The child {still has|has outgrown} a dog allergy.
    - The boy {is not|is} free of dog allergies.
    - The child plays with dogs {with|without} allergic reactions.
  landlord:
    - The landlord {welcomes|bans} pets.
    - Pets are {permitted|prohibited} by the landlord.
    - The landlord said {yes|no} to pets.
    - Their landlady {lets|does not let} tenants keep pets.
    - The landlord has {no|a} rule against pets.
    - Under the lease they {may|may not} keep pets.
    - The landlord {lifted|imposed} a ban on pets.
    - The owner of the flat {accepts|refuses} animals.
event:
  rain:
    - The weather is {rainy|dry} right now.
    - The rain has {started|stopped}.
    - "{Heavy|No} rain is falling."
    - The day is going by {with|without} rain.
    - It {is still|is no longer} raining.
    - The sky is {pouring with rain|cloudless}.
    - The rain {has not|has} let up.
    - Visitors are standing in the {rain|sunshine}.
    - There is {steady|no} rain at the site.
    - It is a {wet|dry} afternoon.
  permit:
    - The council {approved|rejected} the permit.
    - The town hall said {yes|no} to the permit.
    - "{A|No} permit was issued by the council."
    - The permit application {succeeded|failed}.
    - Councillors {gave|denied} them a permit.
    - The council {did|did not} grant permission.
    - The organisers {obtained|were refused} a permit.
    - The council voted {for|against} the permit.
    - The permit request was {accepted|turned down}.
    - The council {signed|declined to sign} the permit.
  marquee:
    - They have {a|no} marquee to use.
    - The marquee is {ready|unavailable}.
    - The organisers {found|could not find} a marquee.
    - "{Two|No} marquees are on hand."
    - The site comes {with|without} a marquee.
    - A marquee {can|cannot} be borrowed.
    - The crew {has|lacks} a marquee.
    - The only marquee is {free|taken} that day.
    - "{Someone|Nobody} can supply a marquee."
    - They {managed|failed} to hire a marquee.
account:
  password:
    - The user typed the {right|wrong} password.
    - The password {matched|did not match}.
    - The system {accepted|rejected} the password.
    - The password check {passed|failed}.
    - "{A valid|An invalid} password was entered."
    - There was {no|a} mistake in the password.
    - She entered her password {correctly|incorrectly}.
    - He {got|did not get} the password right.
    - The password was typed {without|with} errors.
    - The log shows a {good|bad} password.
  manager:
    - She {works|does not work} as a manager.
    - The account belongs to {a manager|an intern}.
    - He holds {a|no} management post.
    - The user {is still|is no longer} a manager.
    - HR lists her as {managerial|non-managerial} staff.
    - He {manages|does not manage} a team.
    - The user is {one|not one} of the managers.
    - She {has|lacks} the rank of manager.
    - His job title is {manager|trainee}.
    - The user {became|never became} a manager.
  night:
    - The sign-in came at {midnight|noon}.
    - She logged in {after|before} dark.
    - The login was at three in the {night|afternoon}.
    - It was a {night-time|daytime} login.
    - He signed in {overnight|at midday}.
    - The login {was|was not} at night.
    - The session began at 2 {am|pm}.
    - The sun was {down|up} when she signed in.
    - The login took place {outside|during} daylight hours.
    - Access came in the middle of the {night|day}.
course:
  exam:
    - She {passed|flunked} the final exam.
    - His exam result was a {pass|fail}.
    - He scored {above|below} the exam's pass mark.
    - The student {got|did not get} through the exam.
    - Her exam attempt was {successful|unsuccessful}.
    - The examiners {passed|failed} him.
    - She {did not fail|failed} the exam.
    - He {reached|missed} the pass mark in the exam.
    - The exam ended in {success|failure} for her.
    - He earned a {passing|failing} exam grade.
  essay:
    - She {handed|never handed} in her essay.
    - The tutor received {his|no} essay.
    - The essay is {submitted|missing}.
    - He {remembered|forgot} to submit the essay.
    - Her essay {was|was not} turned in.
    - "{An|No} essay came from the student."
    - He {delivered|withheld} his essay.
    - She ended the term {with|without} an essay submitted.
    - The student {managed|failed} to send the essay.
    - His essay {reached|never reached} the tutor.
  fees:
    - Her tuition is {settled|outstanding}.
    - He owes {no|the} fees.
    - The fees {have|have not} been paid.
    - She has paid {all|none} of her fees.
    - The college {received|never received} his fees.
    - "{Nothing|Everything} is still due on the fees."
    - The student {is no longer|is still} behind with fees.
    - His fee payment {cleared|bounced}.
    - The bursar marked her fees as {paid|overdue}.
    - He {covered|did not cover} the course fees.
