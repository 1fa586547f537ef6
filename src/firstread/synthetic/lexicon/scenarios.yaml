# Model-written. The format is described in docs/training.md.
format: 1
scenarios:
  refund:
    subjects:
      - a returned kettle
      - a returned winter coat
      - a returned board game
      - a returned desk lamp
    facts:
      receipt: {true: the customer has a receipt, false: the customer has no receipt}
      damaged: {true: the item is damaged, false: the item is undamaged}
      member: {true: the customer is a club member, false: the customer is not a club member}
    rule: {all: [receipt, {any: [damaged, member]}]}
    outcome: {true: the refund is granted, false: the refund is refused}
    question: Is the refund granted?
  appointment:
    subjects:
      - a dental appointment
      - an eye test
      - a physiotherapy visit
      - a vaccination visit
    facts:
      referral: {true: the patient has a referral letter, false: the patient has no referral letter}
      insured: {true: the patient is insured, false: the patient is uninsured}
      fever: {true: the patient has a fever, false: the patient has no fever}
    rule: {all: [{any: [referral, insured]}, {not: fever}]}
    outcome: {true: the appointment is confirmed, false: the appointment is cancelled}
    question: Is the appointment confirmed?
  release:
    subjects:
      - a banking app update
      - a game patch
      - a website redesign
      - a printer driver update
    facts:
      tests: {true: the tests passed, false: the tests failed}
      manual: {true: the manual is up to date, false: the manual is out of date}
      backup: {true: a backup was made, false: no backup was made}
    rule: {all: [tests, backup]}
    outcome: {true: the software is released, false: the software is held back}
    question: Is the software released?
  car_hire:
    subjects:
      - hiring a van for a house move
      - hiring a car at the airport
      - hiring a camper for a holiday
      - hiring a convertible for a wedding
    facts:
      licence: {true: the driver's licence is valid, false: the driver's licence has expired}
      deposit: {true: the deposit was paid, false: the deposit was not paid}
      accident: {true: the driver has had an accident, false: the driver has never had an accident}
    rule: {all: [licence, {any: [deposit, {not: accident}]}]}
    outcome: {true: the rental is approved, false: the rental is refused}
    question: Is the rental approved?
  inspection:
    subjects:
      - a pizzeria inspection
      - a school canteen inspection
      - a bakery inspection
      - a sushi bar inspection
    facts:
      extinguisher: {true: there is a fire extinguisher, false: there is no fire extinguisher}
      fridge: {true: the fridge works, false: the fridge is broken}
      gloves: {true: the cooks wear gloves, false: the cooks do not wear gloves}
    rule: {at_least: 2, of: [extinguisher, fridge, gloves]}
    outcome: {true: a certificate is issued, false: a certificate is withheld}
    question: Is a certificate issued?
  delivery:
    subjects:
      - a delivery of books
      - a delivery of wine glasses
      - a delivery of flowers
      - a delivery of laptops
    facts:
      late: {true: the parcel arrived late, false: the parcel arrived on time}
      wet: {true: the box was wet, false: the box was dry}
      polite: {true: the courier was polite, false: the courier was rude}
    rule: {any: [late, wet]}
    outcome: {true: the buyer gets a voucher, false: the buyer gets no voucher}
    question: Does the buyer get a voucher?
  adoption:
    subjects:
      - adopting a spaniel
      - adopting a greyhound
      - adopting a terrier puppy
      - adopting an old sheepdog
    facts:
      garden: {true: the family has a garden, false: the family has no garden}
      allergy: {true: the child is allergic to dogs, false: the child is not allergic to dogs}
      landlord: {true: the landlord allows pets, false: the landlord forbids pets}
    rule: {all: [garden, landlord, {not: allergy}]}
    outcome: {true: the shelter accepts the application, false: the shelter rejects the application}
    question: Does the shelter accept the application?
  event:
    subjects:
      - a street fair
      - a charity run
      - an open-air concert
      - a school sports day
    facts:
      rain: {true: it is raining, false: it is not raining}
      permit: {true: the council granted a permit, false: the council refused a permit}
      marquee: {true: a marquee is available, false: no marquee is available}
    rule: {all: [permit, {any: [{not: rain}, marquee]}]}
    outcome: {true: the organisers collect their fee, false: the organisers lose their fee}
    question: Do the organisers collect their fee?
  account:
    subjects:
      - an email account alert
      - a cloud storage alert
      - a payroll login alert
      - an online shop account alert
    facts:
      password: {true: the password was correct, false: the password was wrong}
      manager: {true: the user is a manager, false: the user is not a manager}
      night: {true: the login happened at night, false: the login happened during the day}
    rule: {any: [{not: password}, {all: [{not: manager}, night]}]}
    outcome: {true: the account is locked, false: the account stays open}
    question: Is the account locked?
  course:
    subjects:
      - a chemistry course
      - a nursing course
      - an evening Spanish course
      - a welding course
    facts:
      exam: {true: the student passed the exam, false: the student failed the exam}
      essay: {true: the student submitted the essay, false: the student did not submit the essay}
      fees: {true: the fees are paid, false: the fees are unpaid}
    rule: {all: [fees, {any: [exam, essay]}]}
    outcome: {true: a diploma is awarded, false: no diploma is awarded}
    question: Is a diploma awarded?
