# Model-written. A flag has its true and false `clauses` for rules, and `paraphrases` for
# the case. A number has a `range` of lowest, highest and step; the lowest is two steps above zero.
wording:
  state: ["<facts>", "<title>. <facts>", "<title>:\n<facts>"]
  state with policy:
    - "{Policy|Rule|Guideline}: <policy>\n<title>: <facts>"
    - "<facts>\n{Policy|Our rule|Instruction}: <policy>"
    - "<policy>\n\n<facts>"
  granting:
    - "<subject> is <allow> {exactly when|if and only if} <rule>."
    - "<subject> is <allow> {if|when|provided that} <rule>. {Otherwise|If not,} it is <refuse>."
  refusing:
    - "<subject> is <refuse> {if|when|whenever} <rule>. {Otherwise|In other cases} it is <allow>."
    - "<subject> is <allow> by default, but <refuse> {if|when} <rule>."
  decision:
    - "Is <subject> <allow>{|| in this case| under the rule}?"
    - "{Should|Will} <subject> be <allow>?"
  condition:
    - "Is it {true|the case|correct} that <clause>?"
    - "{Check whether|Decide whether} <clause>."
    - "{Claim|Statement}: <clause>. {Is this right|Does it hold}?"
  route:
    - "If <first>, choose <a>. {Otherwise,|Else} if <second>, choose <b>. {Otherwise|Else} choose <c>."
    - "Use the first that applies: <a> if <first>; <b> if <second>; else <c>."
    - "Pick <a> when <first>. Failing that, pick <b> when <second>. The fallback is <c>."
  count:
    - "How many of these {hold|are true|are met}: <clauses>?"
    - "Count the {true statements|conditions met}: <clauses>."
    - "Give one point for each that {holds|applies}: <clauses>."
  levels: ["none, one, two, {three|all three}", "0, 1, 2, 3", "zero, one, two, three"]

domains:
  returns:
    title: Return request
    subject: the refund
    verbs: [granted, denied]
    routes: [store credit, exchange, repair, cash back]
    attributes:
      has receipt:
        clauses: [the customer has a receipt, the customer has no receipt]
        paraphrases: ["{the customer|the shopper} {showed|brought} the receipt", "the receipt {was lost|is missing}"]
      box opened:
        clauses: [the box is opened, the box is unopened]
        paraphrases: ["{someone has|the customer} opened the box", the box is still sealed]
      on sale:
        clauses: [the item was on sale, the item was not on sale]
        paraphrases: [the item was bought at a sale discount, the item was bought at full price]
      price: {unit: "$<n>", range: [20, 300, 5]}
      payment method: {values: [cash, card, voucher, cheque]}
      category: {values: [clothing, toys, kitchenware, electronics]}
  loans:
    title: Loan application
    subject: the loan
    verbs: [approved, declined]
    routes: [underwriter, branch manager, fast track, second review]
    attributes:
      employed:
        clauses: [the applicant is employed, the applicant is unemployed]
        paraphrases: ["the applicant {has a steady job|works as a nurse|works full time}", "the applicant {has no job|is out of work}"]
      has guarantor:
        clauses: [there is a guarantor, there is no guarantor]
        paraphrases: ["{a parent|an aunt|a friend} guarantees the loan", nobody guarantees the loan]
      owns home:
        clauses: [the applicant owns a home, the applicant owns no home]
        paraphrases: ["the applicant is a homeowner", "the applicant rents and has no property"]
      credit score: {unit: "<n>", range: [520, 800, 10]}
      amount: {unit: "$<n>", range: [2000, 9000, 500]}
      purpose: {values: [education, travel, renovation, furniture]}
  expenses:
    title: Expense claim
    subject: the claim
    verbs: [paid, rejected]
    routes: [payroll, audit, line manager, finance desk]
    attributes:
      signed by manager:
        clauses: [a manager signed it, no manager signed it]
        paraphrases: ["it {carries|has} a manager's signature", "a manager's signature is {missing|still lacking}"]
      client present:
        clauses: [a client was present, no client was present]
        paraphrases: ["a client {came along|attended}", "only our own staff {attended|were there}"]
      abroad:
        clauses: [the trip was abroad, the trip was domestic]
        paraphrases: [the trip was to a foreign country, the trip stayed within the country]
      total: {unit: "<n> euros", range: [30, 400, 10]}
      distance: {unit: "<n> km", range: [40, 600, 20]}
      expense type: {values: [meals, lodging, taxi, training]}
  releases:
    title: Change request
    subject: the change
    verbs: [merged, blocked]
    routes: [canary, staging, rollback, full rollout]
    attributes:
      tests pass:
        clauses: [the tests pass, the tests fail]
        paraphrases: ["{every test succeeded|the test run is green}", "{two tests failed|the test run is red}"]
      reviewed:
        clauses: [the code was reviewed, the code was not reviewed]
        paraphrases: [a colleague has reviewed the code, nobody has reviewed the code yet]
      alters database:
        clauses: [it alters the database, it does not alter the database]
        paraphrases: ["it {adds|drops} a database column", it leaves the database untouched]
      coverage: {unit: "<n>%", range: [50, 92, 1]}
      diff size: {unit: "<n> lines", range: [40, 800, 20]}
      service: {values: [billing, search, login, mail]}
  parcels:
    title: Shipment
    subject: the parcel
    verbs: [accepted, refused]
    routes: [air freight, courier, rail, depot pickup]
    attributes:
      fragile:
        clauses: [the contents are fragile, the contents are not fragile]
        paraphrases: [the contents break easily, the contents are unbreakable]
      insured:
        clauses: [it is insured, it is uninsured]
        paraphrases: [the sender took out insurance, the sender went without insurance]
      has batteries:
        clauses: [it contains batteries, it contains no batteries]
        paraphrases: ["there are {two|lithium|spare} batteries inside", it is free of batteries]
      weight: {unit: "<n> kg", range: [3, 40, 1]}
      length: {unit: "<n> cm", range: [20, 150, 5]}
      destination: {values: [Spain, Canada, Japan, Kenya, Brazil]}
  hiring:
    title: Job application
    subject: the candidate
    verbs: [shortlisted, turned down]
    routes: [phone screen, panel interview, written test, talent pool]
    attributes:
      has degree:
        clauses: [the candidate has a degree, the candidate has no degree]
        paraphrases: ["the candidate graduated in {physics|law|history}", the candidate never went to university]
      will relocate:
        clauses: [the candidate will relocate, the candidate will not relocate]
        paraphrases: [the candidate is happy to move for the job, the candidate refuses to move for the job]
      referred:
        clauses: [there is a referral, there is no referral]
        paraphrases: [an employee referred them, nobody referred them]
      test score: {unit: "<n> points", range: [40, 92, 2]}
      typing speed: {unit: "<n> wpm", range: [30, 90, 5]}
      role: {values: [analyst, designer, recruiter, accountant]}
  lettings:
    title: Rental enquiry
    subject: the lease
    verbs: [offered, withheld]
    routes: [viewing, waiting list, landlord call, reference check]
    attributes:
      has pet:
        clauses: [the tenant has a pet, the tenant has no pet]
        paraphrases: ["the tenant keeps a {dog|cat|rabbit}", the tenant keeps no animals]
      smokes:
        clauses: [the tenant smokes, the tenant does not smoke]
        paraphrases: [the tenant is a smoker, the tenant is a non-smoker]
      deposit paid:
        clauses: [the deposit is paid, the deposit is unpaid]
        paraphrases: [we have received the deposit, the deposit is still owed]
      income: {unit: "$<n>", range: [1500, 6000, 250]}
      household size: {unit: "<n> people", range: [3, 8, 1]}
      property type: {values: [studio, flat, cottage, bungalow]}
  moderation:
    title: Forum post
    subject: the post
    verbs: [published, hidden]
    routes: [moderator queue, spam folder, front page, archive]
    attributes:
      has link:
        clauses: [it contains a link, it contains no link]
        paraphrases: ["it links to {a shop|a blog|another site}", it is plain text without links]
      author verified:
        clauses: [the author is verified, the author is unverified]
        paraphrases: [the author passed verification, the author has yet to be verified]
      has swearing:
        clauses: [it contains swearing, it contains no swearing]
        paraphrases: [it uses several swear words, its language is clean]
      report count: {unit: "<n>", range: [3, 20, 1]}
      author karma: {unit: "<n>", range: [50, 900, 25]}
      board: {values: [gaming, politics, fitness, careers]}
  motor:
    title: Insurance case
    subject: the damage
    verbs: [covered, excluded]
    routes: [assessor visit, fraud team, quick payout, partner garage]
    attributes:
      police told:
        clauses: [the police were told, the police were not told]
        paraphrases: [the driver reported it to the police, nobody contacted the police]
      driver at fault:
        clauses: [the driver was at fault, the driver was not at fault]
        paraphrases: [the driver was to blame, the driver was blameless]
      has witness:
        clauses: [there was a witness, there was no witness]
        paraphrases: ["a {cyclist|neighbour|passer-by} witnessed it", nobody witnessed it]
      repair cost: {unit: "$<n>", range: [400, 5000, 100]}
      speed: {unit: "<n> mph", range: [15, 80, 5]}
      vehicle type: {values: [van, hatchback, motorbike, pickup]}
  logins:
    title: Login attempt
    subject: access
    verbs: [allowed, denied]
    routes: [text code, password reset, security desk, guest mode]
    attributes:
      known device:
        clauses: [the device is known, the device is unknown]
        paraphrases: [we have seen this device before, we have never seen this device]
      uses vpn:
        clauses: [a VPN is used, no VPN is used]
        paraphrases: [the connection comes through a VPN, "the connection is direct, without a VPN"]
      is admin:
        clauses: [the user is an admin, the user is not an admin]
        paraphrases: [the user has admin rights, the user lacks admin rights]
      risk score: {unit: "<n>", range: [10, 90, 5]}
      failure count: {unit: "<n>", range: [3, 12, 1]}
      browser: {values: [Firefox, Safari, Chrome, Edge]}
  flights:
    title: Booking
    subject: the upgrade
    verbs: [given, refused]
    routes: [lounge pass, priority boarding, meal voucher, extra legroom]
    attributes:
      club member:
        clauses: [the passenger is a club member, the passenger is not a club member]
        paraphrases: [the passenger belongs to our club, the passenger never joined our club]
      travels alone:
        clauses: [the passenger travels alone, the passenger has company]
        paraphrases: [the passenger is flying solo, "the passenger is flying with {a partner|two friends}"]
      checked in:
        clauses: [check-in is complete, check-in is incomplete]
        paraphrases: [the passenger has checked in, the passenger has yet to check in]
      fare: {unit: "$<n>", range: [80, 900, 20]}
      baggage: {unit: "<n> kg", range: [6, 32, 1]}
      seat: {values: [window, aisle, middle]}
  grants:
    title: Scholarship form
    subject: the scholarship
    verbs: [awarded, declined]
    routes: [dean, committee, bursary office, reserve list]
    attributes:
      full time:
        clauses: [the student is full-time, the student is part-time]
        paraphrases: [the student attends full time, the student attends only part time]
      essay sent:
        clauses: [the essay was sent, the essay was not sent]
        paraphrases: [the essay has been handed in, the essay was never handed in]
      volunteers:
        clauses: [the student volunteers, the student does not volunteer]
        paraphrases: ["the student helps unpaid at a {food bank|shelter}", the student does no voluntary work]
      average grade: {unit: "<n>%", range: [50, 92, 2]}
      course load: {unit: "<n> credits", range: [12, 60, 3]}
      faculty: {values: [law, medicine, engineering, arts]}
