# Model-written and model-labelled. Each question lists the texts of each answer, and a score's
# levels start with the lowest. Its texts take the wordings in `instructions` in turn.

# Routing
- type: choice
  instructions: ["Which team should get this message?", Route the ticket.]
  answers:
    billing: [I was charged twice in March., Please send a copy of my invoice., "Why has my monthly price gone up?"]
    technical support: [The app closes whenever I open a photo., My router keeps dropping the signal., Error 504 appears on every page.]
    shipping: [My parcel has not left the depot., "Can you deliver to my office instead?", The tracking number shows nothing.]
- type: choice
  instructions: ["Who should be called?", "Which trade does this job need?"]
  answers:
    plumber: [The tap drips all night., Water is pooling under the sink., The toilet will not flush.]
    electrician: [The fuse trips when the oven is on., Two sockets have gone dead., The hall light sparks.]
    locksmith: [My key snapped in the door., We are locked out., The deadbolt will not turn.]
    gardener: [The hedge is blocking the path., Weeds have taken over the lawn., The roses need pruning.]
- type: choice
  instructions: ["What does the caller want?", Pick the intent.]
  answers:
    book: ["A table for four on Friday, please.", "Have you a free slot tomorrow?", I would like to reserve a room.]
    cancel: [We will not be coming after all., Please take my name off the list., Scrap my reservation.]
    reschedule: ["Could we make it eight instead of seven?", Move my visit to next week., "Can I swap to the later class?"]
- type: choice
  instructions: ["On which shelf does this book belong?", "What is the subject?"]
  answers:
    cookery: [Sixty soups and stews for cold evenings., How to bake bread with a crisp crust., Quick dinners from one pan.]
    history: [The fall of an empire and the wars that followed., Daily life in a medieval town., How the treaty of 1648 was made.]
    computing: [Write your first compiler., Networks and databases for beginners., Keeping servers safe from malware.]
    personal finance: ["Shares, bonds and your pension.", Get out of debt in a year., What to know before a mortgage.]
    fitness: [Train for your first marathon., Swim faster with better technique., Strength drills for rugby players.]
- type: choice
  instructions: ["Which department handles this?", Forward the note to the right office.]
  answers:
    legal: [A supplier threatens to sue us., "Can someone review this contract?"]
    personnel: ["How many days of leave have I left?", We need to hire two assistants.]
    facilities: [The lift is stuck again., The third floor has no heating.]
    none of these: [Happy birthday to you!, "Did anyone watch the film last night?"]
- type: noul
  instructions: ["Is this message spam?", "Should this go to the junk mailbox?"]
  answers:
    "yes": [You have won a prize! Send your bank details., "Cheap pills, no prescription, click now.", Earn thousands a day from your sofa!, A prince needs your help to move gold.]
    "no": [The minutes of Monday's meeting are attached., "Mum, I will be home at six.", Your dentist expects you at ten., "Can you check my draft before lunch?"]

# Policies
- type: noul
  instructions: ["Only adults may enter. May this person enter?", "Entry is for those aged 18 or more. Is entry allowed?"]
  answers:
    "yes": [The visitor is 34., She is a retired teacher., He turned 21 in June., The guest is a grandmother.]
    "no": [The visitor is 12., She is in primary school., He turned 15 in June., The guest is a toddler.]
- type: noul
  instructions: ["Meals and travel are reimbursed, and nothing else. Is this claim reimbursed?", "We cover only food and transport. Is this covered?"]
  answers:
    "yes": [A train ticket to the conference., Lunch with a client., A taxi from the airport., Sandwiches on the way home.]
    "no": [A new pair of shoes., Two cinema tickets., A haircut before the talk., A gift for my nephew.]
- type: noul
  instructions: ["Posts must have no insults and no adverts. Is this post allowed?", "Abuse and selling are banned. May this stay up?"]
  answers:
    "yes": [Thanks for the clear explanation., "I disagree, and here is my reason.", "Has anyone tried the northern trail?", The second photo is lovely.]
    "no": [Only an idiot would write that., Buy my course at half price today., You are a worthless clown., Visit my shop for cheap watches.]
- type: noul
  instructions: ["A pallet ships if it is wrapped and labelled. Does it ship?", "Dispatch needs both wrapping and a label. Can it go?"]
  answers:
    "yes": [It is wrapped and has its label., Wrapping and labelling are both done., The label is on and the wrap is tight., We labelled it after wrapping it.]
    "no": [It is wrapped but has no label., Neither job has been done., "The label is on, but it is still unwrapped.", We ran out of wrap and left it bare.]
- type: noul
  instructions: ["Students or pensioners ride free. Is this ride free?", "The fare is waived for a student or a pensioner. Is it waived?"]
  answers:
    "yes": [The rider studies at the university., He draws a state pension., "She is no student, but she is a pensioner.", The passenger is a first-year student.]
    "no": [The rider is neither a student nor a pensioner., He is a banker of forty who finished studying long ago., She has left college and is far from a pension., "The passenger is not retired, and does not study."]
- type: choice
  instructions: ["Orders under 100 are approved, and larger ones are escalated. What happens?", "Approve below 100. Otherwise escalate."]
  answers:
    approve: [The order totals 12., Pens for 35., A cable that costs 8., The bill comes to 60.]
    escalate: [The order totals 950., Chairs for 2400., A laptop that costs 1300., The bill comes to 480.]

# Entailment and reading
- type: choice
  instructions: ["Does the evidence back the claim?", Check the claim against the evidence.]
  answers:
    supported:
      - "Evidence: Two girls are rowing on the lake. Claim: People are in a boat."
      - "Evidence: The shop shuts on Sundays. Claim: It is not open every day."
      - "Evidence: He sold his only bicycle. Claim: He once had a bicycle."
      - "Evidence: All the seats were taken. Claim: No seat was free."
      - "Evidence: The soup burned her tongue. Claim: The soup was hot."
      - "Evidence: We flew home from Lima. Claim: We were in Lima."
    refuted:
      - "Evidence: The cat is asleep on the sofa. Claim: The cat is hunting outside."
      - "Evidence: Everyone enjoyed the trip. Claim: Nobody liked the trip."
      - "Evidence: She has three brothers. Claim: She is an only child."
      - "Evidence: The bridge opened in spring. Claim: The bridge never opened."
      - "Evidence: The jar is empty. Claim: The jar is full of honey."
      - "Evidence: He walked to work. Claim: He did not walk to work."
    unknown:
      - "Evidence: A man is painting a fence. Claim: He is paid well for it."
      - "Evidence: The train left at nine. Claim: It was crowded with tourists."
      - "Evidence: She bought a violin. Claim: It is a present for her son."
      - "Evidence: They moved to the coast. Claim: They miss their neighbours."
      - "Evidence: The dog barked. Claim: The dog is a large brown one."
      - "Evidence: I read the letter. Claim: My aunt wrote it last winter."
- type: choice
  instructions: ["How do A and B compare?", "What does B do to A?"]
  answers:
    repeats it:
      - "A: The road is closed. B: Cars cannot use the road."
      - "A: Prices rose sharply. B: Things got dearer."
      - "A: I forgot the keys. B: I did not remember the keys."
      - "A: The child is tired. B: The kid is weary."
    denies it:
      - "A: The well is deep. B: The well is shallow."
      - "A: They won the vote. B: They lost the vote."
      - "A: I often swim. B: I never swim."
      - "A: The plan worked. B: The plan did not work."
    adds something new:
      - "A: The bakery is busy. B: Its owner comes from Turin."
      - "A: He plays chess. B: He learned it in the army."
      - "A: The lamp is green. B: It cost very little."
      - "A: We met at noon. B: It was our second meeting."
- type: noul
  instructions: ["Does the second sentence follow from the first?", "If the first sentence is true, must the second be?"]
  answers:
    "yes":
      - A sparrow sat on the wall. A bird was on the wall.
      - The nurse phoned the porter. The porter got a call.
      - Nobody was hurt. There were no injuries.
      - The tower is taller than the church. The church is the shorter one.
      - She gave up smoking. She used to smoke.
      - We ate apples and pears. We ate fruit.
    "no":
      - A bird sat on the wall. An eagle was on the wall.
      - The fox chased the hen. The hen chased the fox.
      - A few guests left. Every guest left.
      - The tea is cold. The tea is steaming.
      - He hopes to win. He has won.
      - The gate was not shut. The gate was shut.
- type: noul
  instructions: ["Reply to the question at the end, using the note.", "Going by the note, what is the reply?"]
  answers:
    "yes":
      - The museum is free on Mondays. Can I get in for nothing on a Monday?
      - This jacket is made of pure wool. Does it contain wool?
      - The ferry takes cars and bicycles. Can I bring a bicycle?
      - The pool was reopened after repairs. Is it open again?
      - Both twins speak Greek. Does the elder twin speak Greek?
      - The paint dries in an hour. Will it be dry by tomorrow?
    "no":
      - The hostel has no kitchen. Can I cook there?
      - The drink is free of sugar. Does it contain sugar?
      - The line was closed for good in 1990. Do trains still run on it?
      - Only staff may park here. Can visitors park here?
      - The island is uninhabited. Does anyone live there?
      - The sequel was planned but never made. Is there a sequel?

# Sentiment and other scales
- type: score
  instructions: ["How satisfied is the buyer?", Rate the product from this comment.]
  answers:
    furious: [Useless junk that caught fire on day one., The worst thing that I have ever bought., A disgraceful waste of money.]
    unhappy: [A bit flimsy for the price., The battery fades too quickly., Not as sharp as I had hoped.]
    indifferent: [It is a kettle. It boils water., "Some parts are fine, some are not.", Neither better nor worse than my old one.]
    pleased: [Sturdy and easy to use., A good buy with one small flaw., Does the job nicely.]
    delighted: [Absolutely perfect in every way!, The best purchase of my life., Beautifully made and a joy to own.]
- type: score
  instructions: ["How many stars would the listener give the podcast?", "How good was the talk?"]
  answers:
    1 star: [An unbearable hour of smug nonsense., Dreadful from start to finish.]
    2 stars: [It drags and repeats itself., Rather thin and forgettable.]
    3 stars: ["Passable, though nothing new.", Half of it held my attention.]
    4 stars: [Clear and often funny., Well worth a listen.]
    5 stars: [Brilliant and deeply moving., A dazzling talk that I will never forget.]
- type: score
  instructions: ["What is the mood of this employee?", Rate the morale.]
  answers:
    low: [I dread every shift., Nobody listens and I am worn out., I am looking for a way out.]
    middling: [The job is all right., Some weeks are better than others., It pays the bills.]
    high: [I love working with this team., Every day I learn something exciting., I am proud of what we make.]
- type: score
  instructions: ["How polite is the request?", Rate the courtesy.]
  answers:
    rude: ["Move it, you fool.", Shut up and hand it over., "Do your job for once, lazybones."]
    plain: [Send me the file., Close the window., I need the key by five.]
    gracious: ["Would you be so kind as to help?", "If it is no trouble, may I borrow this?", I would be most grateful for a reply.]
- type: noul
  instructions: ["Is the customer complaining?", "Did something displease the writer?"]
  answers:
    "yes": [We waited an hour and nobody came., The seats were filthy., I will not be using you again., The repair made it worse.]
    "no": [The staff could not have been kinder., Everything went smoothly., I will gladly come back., Not a single problem all week.]
- type: noul
  instructions: ["Does the writer recommend it?", "Is this an endorsement?"]
  answers:
    "yes": [Go and see this garden while you can., A charming little guidebook., You will not regret taking this class., My favourite walk in the county.]
    "no": [Save your money., A dull and muddled exhibition., Stay well away from this garage., I wish that I had stayed at home.]

# Triage
- type: score
  instructions: ["How urgent is this?", Set the priority.]
  answers:
    can wait: [A typo in the footer., It would be nice to have a dark theme., The logo is slightly off centre.]
    this week: [Exports are slow for some users., One weekly report has wrong totals., Search sometimes needs a second try.]
    right now: [The whole site is down., Customer data is leaking., No payment has gone through for an hour.]
- type: score
  instructions: ["How bad is the damage?", Grade the loss.]
  answers:
    none: [The car has not a mark on it., The storm left the roof untouched.]
    slight: [A small scratch on the bumper., One tile has a chip.]
    serious: [The door is crushed and needs replacing., Two rooms are flooded.]
    total: [The van burned to a shell., The house collapsed completely.]
- type: choice
  instructions: ["What care does this person need?", Triage the call.]
  answers:
    ambulance: [He has collapsed and is not breathing., Crushing chest pain and sweating., The bleeding will not stop.]
    clinic visit: [A cough that has lasted a month., My knee has ached since spring., This mole has slowly changed shape.]
    self-care: [A small paper cut., A runny nose since this morning., Stiff legs after a long walk.]
- type: noul
  instructions: ["Is anyone in danger?", "Does this need an emergency response?"]
  answers:
    "yes": [Smoke is filling the stairwell., A child has fallen into the canal., There is a strong smell of gas in the school., A worker is trapped under a beam.]
    "no": [The bins were not emptied., A bench needs a coat of paint., The drill is over and all are safe., The library clock is slow.]

# Dates
- type: choice
  instructions: ["When does the event happen?", Give the time frame.]
  answers:
    past: [We signed the lease last year., The concert was yesterday., She graduated a decade ago.]
    present: [The board is meeting at this moment., He is on the phone right now., They are loading the van as we speak.]
    future: [The shop will open next month., We sail tomorrow., Results are due in two weeks.]
- type: noul
  instructions: ["Was the form in on time?", "Did it meet the deadline?"]
  answers:
    "yes": ["Due 20 May, received 3 May.", "Due in October, received that June.", "Due in 2024, received in 2023.", It came a day before the cut-off.]
    "no": ["Due 4 May, received 28 May.", "Due in February, received that August.", "Due in 2021, received in 2022.", It came a week after the cut-off.]
- type: choice
  instructions: ["Which came first?", Pick the earlier one.]
  answers:
    the mill: [The mill dates from 1820 and the school from 1905., The school was built long after the mill., "School: 1974. Mill: 1931."]
    the school: [The mill dates from 1950 and the school from 1888., The school was built well before the mill., "School: 1860. Mill: 1912."]
- type: score
  instructions: ["How long does it last?", Rate the duration.]
  answers:
    minutes: [From 9:00 to 9:10., The time that it takes to boil an egg.]
    hours: [From breakfast until lunch., From 1 pm to 6 pm.]
    days: [From Monday to Thursday., From 2 July to 6 July.]
    years: [From 2008 to 2015., From birth until starting school.]
