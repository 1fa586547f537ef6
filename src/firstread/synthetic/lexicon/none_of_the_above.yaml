# Model-written. Within a topic no two options can both be right. `<distractor>` is a wrong option that
# the state mentions, so that matching words is not enough.
none: [none of the above, none of the above, none of these, something else, other, not listed]
topics:
  - questions: ["{What|Which device} is the ticket about?", "Which equipment {is faulty|needs attention}?"]
    states: ["{Hi,|Hello support,|Ticket:} <answer>. {Please help.|Can you look at it?|Thanks.}", "{Since this morning|Once again|As of now} <answer>."]
    options:
      printer: ["{the paper keeps jamming|the toner has run out|pages come out with grey streaks}"]
      keyboard: ["{the space bar sticks|several keys type nothing|the shift key has come off}"]
      monitor: ["{my screen flickers|the display has dead pixels|my second screen stays black}"]
      mouse: ["{the scroll wheel is stuck|the left button double-clicks|right-clicking does nothing}"]
      webcam: ["{people see a blurry picture of me on calls|my camera shows nothing in meetings}"]
      headset: ["{the left earpiece is silent|my headphones crackle}"]
      router: ["{the wifi drops across the whole office|nobody on our floor can get online}"]
  - questions: ["Which trade {is needed|should we call}?", "Who should {fix|handle} this?"]
    states: ["{The resident says|A caller reports|Note from the caretaker:} <answer>.", "{Sorry to bother you, but|Just so you know,|Urgent:} <answer>."]
    options:
      plumber: ["{the kitchen tap drips|the toilet will not flush|a pipe under the sink has burst}"]
      electrician: ["{a wall socket sparks|the fuse box keeps tripping|the hall wiring is exposed}"]
      locksmith: ["{a key snapped in the front door|the deadbolt will not turn}"]
      roofer: ["{several slates blew off|rain comes in where the ridge tiles slipped}"]
      glazier: ["{a window pane is cracked|a ball shattered the patio glass}"]
      pest controller: ["{there are rats in the cellar|cockroaches are all over the pantry}"]
      gardener: ["{the hedge is overgrown|the lawn needs mowing|weeds have filled the flower beds}"]
  - questions: ["What does the guest {want|ask for}?", "{Classify|Label} the guest's request."]
    states: ["{Room 12|Room 304|Front desk message}: <answer>", "{Good evening.|Hello.|Excuse me.} <answer> {Thank you.|Many thanks.}"]
    options:
      late checkout: ["{Could we keep the room until the afternoon?|May I leave a few hours after the usual time?}"]
      food: ["{Please send up a club sandwich.|Could we get two bowls of soup?}"]
      laundry: ["{I need three shirts washed.|Can you have my suit dry-cleaned?}"]
      taxi: ["{Please book a cab to the station.|I need a car and driver to the airport.}"]
      wake-up call: ["{Please ring me at six so I get up.|Could someone phone to get me out of bed at seven?}"]
      parking: ["{Where can I leave my car overnight?|Is there a space in your garage for my van?}"]
      massage: ["{Can someone at the spa work on my stiff back?|I would like a shoulder rub at the spa.}"]
  - questions: ["Which school subject is this?", "{What lesson|Which class} is the homework for?"]
    states: ["{Homework|For next lesson|Task 3}: <answer>.", "The teacher asked us to <answer>."]
    options:
      mathematics: ["{solve five quadratic equations|prove that the triangle is isosceles|add these fractions}"]
      history: ["{explain why the Roman Empire fell|list the causes of the French Revolution}"]
      chemistry: ["{balance the reaction of zinc with acid|draw the bonds in methane}"]
      biology: ["{label the parts of a plant cell|describe how the kidneys work}"]
      French: ["{conjugate avoir in the past tense|translate a letter from a Paris pen friend}"]
      computing: ["{write a loop in Python|debug a sorting program}"]
      drawing: ["{sketch a bowl of fruit|shade a portrait in charcoal}"]
  - questions: ["Which sport is {described|being played}?", "Name the sport."]
    states: ["{Live:|Commentary:|And now} <answer>!", "{The crowd roared as|We all cheered when} <answer>."]
    options:
      tennis: ["{she served an ace at forty-love|his backhand won the set at Wimbledon}"]
      golf: ["{he sank the putt for a birdie|her drive landed on the green}"]
      basketball: ["{the centre scored with a slam dunk|she sank a three-pointer off the backboard}"]
      boxing: ["{a left hook put him on the canvas|the heavyweight landed an uppercut}"]
      swimming: ["{she won the breaststroke final|he touched the pool wall first}"]
      cricket: ["{the bowler took his fifth wicket|the batsman hit a six}"]
      skiing: ["{she cleared the last slalom gate on the icy piste|he flew down the piste with both poles tucked}"]
  - questions: ["What is {this person's|the speaker's} job?", "Which occupation {fits|is described}?"]
    states: ["{At work|For a living|On a normal shift} I <answer>.", "I trained to be a <distractor>, but gave that up. Now I <answer>."]
    options:
      dentist: ["{fill cavities and pull teeth|fit crowns and treat root canals}"]
      pilot: ["{fly passenger jets|land cargo planes}"]
      lawyer: ["{defend clients in court|draft contracts and argue lawsuits}"]
      barber: ["{trim beards and cut hair|give shaves and haircuts}"]
      firefighter: ["{put out blazes|rescue people from burning buildings}"]
      cashier: ["{scan groceries at the till|take payments at a checkout}"]
      mechanic: ["{replace brakes and clutches|repair car engines}"]
  - questions: ["Which {aisle|department} has what the shopper wants?", "Where should we send this shopper?"]
    states: ["{Where can I find|Do you sell} <answer>{, please|}?", "I am looking for <answer>.", "I have finished in <distractor>. Now I need <answer>."]
    options:
      footwear: ["{hiking boots|a pair of sandals|running shoes}"]
      stationery: ["{envelopes|a stapler|ballpoint pens}"]
      furniture: ["{a sofa|a dining table|a wardrobe}"]
      pharmacy: ["{aspirin|cough syrup|allergy tablets}"]
      jewellery: ["{a gold necklace|pearl earrings}"]
      pet supplies: ["{cat litter|a dog lead|hamster bedding}"]
      tools: ["{a claw hammer|a cordless drill|a set of spanners}"]
  - questions: ["Where will the meeting be held?", "Which city hosts the meeting?"]
    states:
      - "The {meeting|team meeting|board meeting} {has moved|was switched} from <distractor> to <answer>."
      - "We will meet in <answer>, {not in|rather than} <distractor>."
      - "{Priya|Tom|Our chair} lives in <distractor>, and is hosting the meeting in <answer>."
    options: [Lisbon, Oslo, Nairobi, Toronto, Madrid, Seoul, Lima, Dublin, Prague, Cairo]
  - questions: ["Which colour {did the buyer order|was ordered}?", "What colour {is on the order|should we send}?"]
    states:
      - "The buyer looked at the <distractor> {jacket|lamp|bicycle} but ordered the <answer> one."
      - "I ordered the {kettle|scarf|rug} in <answer>, {yet|but} the one that came is <distractor>."
      - "Order confirmed in <answer>. We had sold out of <distractor>."
    options: [black, white, yellow, purple, orange, pink, brown, grey, green]
  - questions: ["Who {owns|is responsible for} the task now?", "Who is {assigned|handling it}?"]
    states:
      - "<distractor> handed the {task|budget task|onboarding task} over to <answer>."
      - "<answer> has taken over the task from <distractor>."
      - "The task is assigned to <answer>, since <distractor> is {on leave|too busy|off sick}."
    options: [Amira, Ben, Carlos, Dana, Elif, Femi, Grace, Hiro, Ivan, Jo]
  - questions: ["Which {format|file type} does the client want?", "In which format should the file be sent?"]
    states:
      - "The client cannot open <distractor> and {asks for|needs} <answer>."
      - "Please send it as <answer> this time, {instead of|and not as} <distractor>."
      - "Convert the file from <distractor> to <answer> for the client."
    options: [PDF, CSV, XML, JSON, HTML, DOCX, PNG, YAML]
  - questions: ["Which drink {was served|did the customer get}?", "What did the customer drink?"]
    states:
      - "The cafe was out of <distractor>, so the customer {had|was served} <answer>."
      - "The customer drank <answer> while {a friend|the waiter} had <distractor>."
      - "Offered <distractor>, the customer {declined and took|chose instead} <answer>."
    options: [coffee, tea, lemonade, cocoa, cider, cola, beer, orange juice]
