# Model-written and model-labelled. Each first text has a second text for each of the three options.
- type: "choice"
  instructions: "How does the second statement stand, given the first?"
  criteria: {"follows": "it has to be so", "open": "it might be so", "conflicts": "it cannot be so"}
  texts:
    "follows":
      - {source: "yeah we uh we kept saying we'd get rid of the boat and here it is nine years later still taking up the driveway", claim: "We never got around to selling the boat."}
      - {source: "Of the fourteen field offices we visited, all but two had let their emergency plans lapse.", claim: "A couple of the visited offices had current emergency plans."}
      - {source: "She read the letter twice, fed it to the stove, and only then called the others down to supper.", claim: "The letter was burned before the others were summoned."}
      - {source: "The upper village is out of reach of cars, so leave yours by the mill and allow forty minutes for the steps.", claim: "Getting to the upper village involves a climb on foot."}
    "open":
      - {source: "yeah we uh we kept saying we'd get rid of the boat and here it is nine years later still taking up the driveway", claim: "The boat hasn't been in the water for nine years."}
      - {source: "Of the fourteen field offices we visited, all but two had let their emergency plans lapse.", claim: "Staff shortages caused the field offices to let their plans lapse."}
      - {source: "She read the letter twice, fed it to the stove, and only then called the others down to supper.", claim: "The letter brought bad news about her brother."}
      - {source: "The upper village is out of reach of cars, so leave yours by the mill and allow forty minutes for the steps.", claim: "Parking by the mill is free of charge."}
    "conflicts":
      - {source: "yeah we uh we kept saying we'd get rid of the boat and here it is nine years later still taking up the driveway", claim: "We followed through on our plan for the boat."}
      - {source: "Of the fourteen field offices we visited, all but two had let their emergency plans lapse.", claim: "Lapsed emergency plans were the exception at the visited offices."}
      - {source: "She read the letter twice, fed it to the stove, and only then called the others down to supper.", claim: "She read the letter to the others over supper."}
      - {source: "The upper village is out of reach of cars, so leave yours by the mill and allow forty minutes for the steps.", claim: "The upper village is a short drive beyond the mill."}
- type: "choice"
  instructions: "Classify the relation of the hypothesis to the premise."
  criteria: {"neutral": null, "contradicted": null, "entailed": null}
  texts:
    "neutral":
      - {premise: "It would take a heart of stone not to enjoy watching the committee trip over rules it wrote itself.", hypothesis: "The committee will rewrite its rules after this embarrassment."}
      - {premise: "Pt ambulating to bathroom unassisted since Tues, still needs one person on stairs, appetite slowly returning.", hypothesis: "The patient is recovering from a hip operation."}
      - {premise: "Last winter your gift kept the doors open on nights when every other shelter in the county had to close.", hypothesis: "Your gift was the largest we received last winter."}
      - {premise: "um i used to think it was the coffee keeping me up but i quit that in march and no difference", hypothesis: "I switched to herbal tea in March."}
    "contradicted":
      - {premise: "It would take a heart of stone not to enjoy watching the committee trip over rules it wrote itself.", hypothesis: "Only a heartless person could enjoy the committee's troubles."}
      - {premise: "Pt ambulating to bathroom unassisted since Tues, still needs one person on stairs, appetite slowly returning.", hypothesis: "The patient manages the stairs independently now."}
      - {premise: "Last winter your gift kept the doors open on nights when every other shelter in the county had to close.", hypothesis: "We were one of several county shelters open on those nights."}
      - {premise: "um i used to think it was the coffee keeping me up but i quit that in march and no difference", hypothesis: "I've slept much better since dropping coffee."}
    "entailed":
      - {premise: "It would take a heart of stone not to enjoy watching the committee trip over rules it wrote itself.", hypothesis: "The committee's trouble with its own rules is fun to see."}
      - {premise: "Pt ambulating to bathroom unassisted since Tues, still needs one person on stairs, appetite slowly returning.", hypothesis: "The patient can walk short distances without help."}
      - {premise: "Last winter your gift kept the doors open on nights when every other shelter in the county had to close.", hypothesis: "You have given money to this shelter before."}
      - {premise: "um i used to think it was the coffee keeping me up but i quit that in march and no difference", hypothesis: "Giving up coffee didn't help my sleep."}
- type: "choice"
  instructions: "Taking the passage as accurate, what can be said of the statement?"
  criteria: {"true": "the passage supports it", "false": "the passage rules it out", "may be true": "the passage does not settle it"}
  texts:
    "true":
      - {passage: "Unlike the earlier model, this unit retains its settings when the battery is removed for charging.", statement: "Taking the battery out of the old model erased its settings."}
      - {passage: "'You might have knocked,' said Edith, pulling the blanket over whatever it was she had been sewing.", statement: "Someone came in on Edith without warning."}
      - {passage: "The projected savings, which the department had cited in three successive budget requests, have yet to materialize.", statement: "So far the department has not saved what it predicted."}
      - {passage: "Come in October, when the tour buses have gone and the same rooms go for half what they did in August.", statement: "Lodging gets cheaper once the summer crowds leave."}
    "false":
      - {passage: "Unlike the earlier model, this unit retains its settings when the battery is removed for charging.", statement: "Both models remember their settings without a battery."}
      - {passage: "'You might have knocked,' said Edith, pulling the blanket over whatever it was she had been sewing.", statement: "Edith held up her sewing for the visitor to admire."}
      - {passage: "The projected savings, which the department had cited in three successive budget requests, have yet to materialize.", statement: "The department mentioned the savings in only one budget request."}
      - {passage: "Come in October, when the tour buses have gone and the same rooms go for half what they did in August.", statement: "August visitors pay less for rooms than autumn visitors."}
    "may be true":
      - {passage: "Unlike the earlier model, this unit retains its settings when the battery is removed for charging.", statement: "This unit charges faster than the earlier model."}
      - {passage: "'You might have knocked,' said Edith, pulling the blanket over whatever it was she had been sewing.", statement: "Edith was sewing a present for her visitor."}
      - {passage: "The projected savings, which the department had cited in three successive budget requests, have yet to materialize.", statement: "The department will drop the projection from its next request."}
      - {passage: "Come in October, when the tour buses have gone and the same rooms go for half what they did in August.", statement: "October has the best walking weather of the year."}
- type: "choice"
  instructions: "Check the summary against the note."
  criteria: {"refuted": null, "supported": null, "not stated": null}
  texts:
    "refuted":
      - {note: "Rash resolved within three days of stopping the antibiotic; mother advised to mention this at all future visits.", summary: "The rash lingered for weeks after the last dose."}
      - {note: "Caller says the technician did turn up, eventually, but had the wrong part and left it as he found it.", summary: "The caller waited all day and nobody came."}
      - {note: "Went over the roof with Dan. Flashing is sound, so whatever is staining the ceiling is getting in some other way.", summary: "The inspection traced the stain to faulty flashing."}
      - {note: "Motion on dues carried by a single vote after the treasurer, who had spoken against it, changed sides.", summary: "The dues motion passed by a comfortable margin."}
    "supported":
      - {note: "Rash resolved within three days of stopping the antibiotic; mother advised to mention this at all future visits.", summary: "The skin cleared up after the medicine was discontinued."}
      - {note: "Caller says the technician did turn up, eventually, but had the wrong part and left it as he found it.", summary: "The visit did not fix the problem."}
      - {note: "Went over the roof with Dan. Flashing is sound, so whatever is staining the ceiling is getting in some other way.", summary: "The flashing isn't to blame for the stain."}
      - {note: "Motion on dues carried by a single vote after the treasurer, who had spoken against it, changed sides.", summary: "The treasurer ended up backing the motion."}
    "not stated":
      - {note: "Rash resolved within three days of stopping the antibiotic; mother advised to mention this at all future visits.", summary: "The antibiotic had been prescribed for an ear infection."}
      - {note: "Caller says the technician did turn up, eventually, but had the wrong part and left it as he found it.", summary: "The technician promised to return the next morning."}
      - {note: "Went over the roof with Dan. Flashing is sound, so whatever is staining the ceiling is getting in some other way.", summary: "A cracked tile is letting the water in."}
      - {note: "Motion on dues carried by a single vote after the treasurer, who had spoken against it, changed sides.", summary: "The motion raises dues for the first time in years."}
- type: "choice"
  instructions: "If the speaker is right, is the paraphrase right too?"
  criteria: {"maybe": "it adds something unsaid", "yes": "a listener would conclude this", "no": "it clashes with what was said"}
  texts:
    "maybe":
      - {utterance: "well my sister's the one with the green thumb i mean i've killed a cactus you know", paraphrase: "My sister grows most of her own vegetables."}
      - {utterance: "oh we'd have gone camping more if it hadn't been for his back it just uh the ground was too much", paraphrase: "He hurt his back lifting something at work."}
      - {utterance: "and they they pay okay it's not that it's the hour and a half each way that's wearing me out", paraphrase: "I have started applying for jobs closer to home."}
      - {utterance: "no i didn't vote for it but now that it's built i got to admit i'm down there every weekend", paraphrase: "Most of my neighbors didn't vote for it either."}
    "yes":
      - {utterance: "well my sister's the one with the green thumb i mean i've killed a cactus you know", paraphrase: "I am bad at keeping plants alive."}
      - {utterance: "oh we'd have gone camping more if it hadn't been for his back it just uh the ground was too much", paraphrase: "His back trouble limited how often we camped."}
      - {utterance: "and they they pay okay it's not that it's the hour and a half each way that's wearing me out", paraphrase: "The commute bothers me more than the salary does."}
      - {utterance: "no i didn't vote for it but now that it's built i got to admit i'm down there every weekend", paraphrase: "I use the place regularly despite not having supported it."}
    "no":
      - {utterance: "well my sister's the one with the green thumb i mean i've killed a cactus you know", paraphrase: "Of the two of us, I'm the better gardener."}
      - {utterance: "oh we'd have gone camping more if it hadn't been for his back it just uh the ground was too much", paraphrase: "Sleeping on the ground did wonders for his back."}
      - {utterance: "and they they pay okay it's not that it's the hour and a half each way that's wearing me out", paraphrase: "My main complaint about the job is the money."}
      - {utterance: "no i didn't vote for it but now that it's built i got to admit i'm down there every weekend", paraphrase: "I was behind the project from the very start."}
- type: "choice"
  instructions: "Decide whether the report excerpt establishes the conclusion."
  criteria: {"ruled out": null, "unknown": null, "established": null}
  texts:
    "ruled out":
      - {excerpt: "Although the agency concurred with our recommendation, it offered no timetable for acting on it.", conclusion: "The agency disputed what the auditors recommended."}
      - {excerpt: "Because the same clerk both approved and recorded these payments, errors could have gone undetected for months.", conclusion: "Approval and recording were assigned to separate people."}
      - {excerpt: "Rural applicants waited an average of 61 days for a decision, roughly twice as long as their urban counterparts.", conclusion: "Urban applicants waited about four months on average."}
      - {excerpt: "These figures exclude contractors, who by that year outnumbered the bureau's own employees at the site.", conclusion: "Contractors made up a small minority at the site."}
    "unknown":
      - {excerpt: "Although the agency concurred with our recommendation, it offered no timetable for acting on it.", conclusion: "The agency lacks the funds to carry out the recommendation."}
      - {excerpt: "Because the same clerk both approved and recorded these payments, errors could have gone undetected for months.", conclusion: "The clerk made several errors in recording payments."}
      - {excerpt: "Rural applicants waited an average of 61 days for a decision, roughly twice as long as their urban counterparts.", conclusion: "Rural offices have fewer staff than urban offices."}
      - {excerpt: "These figures exclude contractors, who by that year outnumbered the bureau's own employees at the site.", conclusion: "Contractors at the site cost more than bureau employees."}
    "established":
      - {excerpt: "Although the agency concurred with our recommendation, it offered no timetable for acting on it.", conclusion: "The agency agreed but didn't say when it would act."}
      - {excerpt: "Because the same clerk both approved and recorded these payments, errors could have gone undetected for months.", conclusion: "One employee handled two steps of the payment process."}
      - {excerpt: "Rural applicants waited an average of 61 days for a decision, roughly twice as long as their urban counterparts.", conclusion: "City applicants typically heard back in about a month."}
      - {excerpt: "These figures exclude contractors, who by that year outnumbered the bureau's own employees at the site.", conclusion: "The figures leave out much of the site's workforce."}
- type: "choice"
  instructions: "Read the story fragment. Does the sentence fit what happens?"
  criteria: {"possible": "it could be, but is not shown", "impossible": "it cannot hold in this scene", "certain": "the fragment shows it"}
  texts:
    "possible":
      - {fragment: "By the time Tomas found his other boot, the ferry was a smudge of smoke beyond the breakwater.", sentence: "Tomas had overslept after a night of drinking."}
      - {fragment: "'Keep it,' the old woman said, closing his fingers back over the coin. 'You'll want it where you're going.'", sentence: "He was on his way to the capital."}
      - {fragment: "Nobody had wound the hall clock since the funeral, and its hands still stood at ten past four.", sentence: "The dead man used to wind the clock himself."}
      - {fragment: "Ines laughed along with the rest, a beat late, hoping no one would ask her to explain it.", sentence: "The joke was told in a language Ines barely spoke."}
    "impossible":
      - {fragment: "By the time Tomas found his other boot, the ferry was a smudge of smoke beyond the breakwater.", sentence: "Tomas watched the breakwater recede from the ferry's deck."}
      - {fragment: "'Keep it,' the old woman said, closing his fingers back over the coin. 'You'll want it where you're going.'", sentence: "The old woman pocketed the coin he offered."}
      - {fragment: "Nobody had wound the hall clock since the funeral, and its hands still stood at ten past four.", sentence: "The hall clock ticked on steadily, keeping good time."}
      - {fragment: "Ines laughed along with the rest, a beat late, hoping no one would ask her to explain it.", sentence: "Ines was the first in the room to laugh."}
    "certain":
      - {fragment: "By the time Tomas found his other boot, the ferry was a smudge of smoke beyond the breakwater.", sentence: "Tomas was too late for the boat."}
      - {fragment: "'Keep it,' the old woman said, closing his fingers back over the coin. 'You'll want it where you're going.'", sentence: "The old woman declined to take his money."}
      - {fragment: "Nobody had wound the hall clock since the funeral, and its hands still stood at ten past four.", sentence: "The clock in the hall had stopped."}
      - {fragment: "Ines laughed along with the rest, a beat late, hoping no one would ask her to explain it.", sentence: "Ines was pretending to get the joke."}
- type: "choice"
  instructions: "What is the inference label for this pair of sentences?"
  criteria: {"entailment": null, "neutral": null, "contradiction": null}
  texts:
    "entailment":
      - {sentence1: "Little of the original abbey survives; what visitors admire today is largely a nineteenth-century guess at it.", sentence2: "The abbey is mostly a later reconstruction."}
      - {sentence1: "uh-huh we get the paper but just sundays anymore the rest of the week it was just piling up", sentence2: "We cut back on our newspaper delivery."}
      - {sentence1: "The senator's memoir is candid about everyone's failings except, as you may have guessed, the author's.", sentence2: "The memoir glosses over the faults of its writer."}
      - {sentence1: "Tighten the four bolts by hand only. A wrench will crack the housing, and such damage is outside the warranty.", sentence2: "Using a wrench on these bolts will break something."}
    "neutral":
      - {sentence1: "Little of the original abbey survives; what visitors admire today is largely a nineteenth-century guess at it.", sentence2: "A fire destroyed most of the original abbey."}
      - {sentence1: "uh-huh we get the paper but just sundays anymore the rest of the week it was just piling up", sentence2: "We mostly keep the Sunday paper for the coupons."}
      - {sentence1: "The senator's memoir is candid about everyone's failings except, as you may have guessed, the author's.", sentence2: "The memoir has angered several of the senator's colleagues."}
      - {sentence1: "Tighten the four bolts by hand only. A wrench will crack the housing, and such damage is outside the warranty.", sentence2: "The housing is made of thin recycled plastic."}
    "contradiction":
      - {sentence1: "Little of the original abbey survives; what visitors admire today is largely a nineteenth-century guess at it.", sentence2: "The abbey has come down to us almost unaltered."}
      - {sentence1: "uh-huh we get the paper but just sundays anymore the rest of the week it was just piling up", sentence2: "The paper still comes to our house every morning."}
      - {sentence1: "The senator's memoir is candid about everyone's failings except, as you may have guessed, the author's.", sentence2: "The memoir is an unsparing confession of personal faults."}
      - {sentence1: "Tighten the four bolts by hand only. A wrench will crack the housing, and such damage is outside the warranty.", sentence2: "The warranty pays for housings cracked by a wrench."}
- type: "choice"
  instructions: "Would a reader of the guidebook agree with the traveler's belief?"
  criteria: {"disagree": "the guidebook indicates otherwise", "agree": "the guidebook says or implies it", "cannot tell": "the guidebook leaves it open"}
  texts:
    "disagree":
      - {guidebook: "The north shore's surf is for experts; families will be happier on the other side, where the reef flattens the waves.", belief: "The north shore is a good place for beginners."}
      - {guidebook: "Don't be put off by the plastic chairs and strip lighting, for the fish here is as good as any in town.", belief: "The elegant dining room is the main attraction."}
      - {guidebook: "Buses run hourly until six, after which you are at the mercy of the island's two taxi drivers.", belief: "You can catch a bus back at nine in the evening."}
      - {guidebook: "Hang on to your palace ticket, as it also gets you into the gardens and the carriage museum that same day.", belief: "Palace visitors must pay extra to see the carriages."}
    "agree":
      - {guidebook: "The north shore's surf is for experts; families will be happier on the other side, where the reef flattens the waves.", belief: "The water is gentler away from the north shore."}
      - {guidebook: "Don't be put off by the plastic chairs and strip lighting, for the fish here is as good as any in town.", belief: "The food is better than the decor suggests."}
      - {guidebook: "Buses run hourly until six, after which you are at the mercy of the island's two taxi drivers.", belief: "Evening transport on the island is limited."}
      - {guidebook: "Hang on to your palace ticket, as it also gets you into the gardens and the carriage museum that same day.", belief: "One payment covers three of the sights."}
    "cannot tell":
      - {guidebook: "The north shore's surf is for experts; families will be happier on the other side, where the reef flattens the waves.", belief: "The north shore hosts a surfing contest each winter."}
      - {guidebook: "Don't be put off by the plastic chairs and strip lighting, for the fish here is as good as any in town.", belief: "This is the cheapest fish restaurant in town."}
      - {guidebook: "Buses run hourly until six, after which you are at the mercy of the island's two taxi drivers.", belief: "The island's taxi drivers do not accept cards."}
      - {guidebook: "Hang on to your palace ticket, as it also gets you into the gardens and the carriage museum that same day.", belief: "Most visitors spend longer in the gardens than the palace."}
- type: "choice"
  instructions: "Judge the reading against the columnist's words."
  criteria: {"implied": null, "incompatible": null, "undetermined": null}
  texts:
    "implied":
      - {column: "For a movement so fond of the word grassroots, it has remarkably few donors who fly economy.", reading: "The movement is funded mainly by wealthy people."}
      - {column: "I came to the sequel prepared to loathe it, and I regret to report that I was denied the pleasure.", reading: "The sequel was better than the writer expected."}
      - {column: "Say what you like about the old mayor, and I have said plenty, the snow got plowed.", reading: "The writer has criticized the former mayor before."}
      - {column: "The trouble with this theory is not that it lacks admirers but that it lacks evidence.", reading: "The theory has fans even though it is unproven."}
    "incompatible":
      - {column: "For a movement so fond of the word grassroots, it has remarkably few donors who fly economy.", reading: "The movement lives on small gifts from ordinary workers."}
      - {column: "I came to the sequel prepared to loathe it, and I regret to report that I was denied the pleasure.", reading: "The writer hated the sequel just as anticipated."}
      - {column: "Say what you like about the old mayor, and I have said plenty, the snow got plowed.", reading: "Streets stayed buried in snow under the old mayor."}
      - {column: "The trouble with this theory is not that it lacks admirers but that it lacks evidence.", reading: "The theory is well proven but unpopular."}
    "undetermined":
      - {column: "For a movement so fond of the word grassroots, it has remarkably few donors who fly economy.", reading: "The movement tries to keep its donor list secret."}
      - {column: "I came to the sequel prepared to loathe it, and I regret to report that I was denied the pleasure.", reading: "The sequel is better than the original film."}
      - {column: "Say what you like about the old mayor, and I have said plenty, the snow got plowed.", reading: "The new mayor has cut the snow removal budget."}
      - {column: "The trouble with this theory is not that it lacks admirers but that it lacks evidence.", reading: "The theory's admirers are mostly young economists."}
- type: "choice"
  instructions: "Does the appeal letter back up the takeaway?"
  criteria: {"opposed": "at odds with the letter", "not stated": "plausible but absent from the letter", "backed": "stated or clearly meant"}
  texts:
    "opposed":
      - {letter: "Ticket sales cover barely a third of what it costs to raise the curtain. For the rest, we turn to friends like you.", takeaway: "The box office pays most of the theater's bills."}
      - {letter: "Every dollar that reaches us by June 30 will be matched by a trustee who prefers to go unnamed.", takeaway: "The match applies to gifts received at any time of year."}
      - {letter: "We haven't heard from you since 2019, and frankly, the dogs and I have been wondering what we did.", takeaway: "The recipient has faithfully sent us a check every year."}
      - {letter: "When Rosa first came to us she could not read a bus schedule. This fall she begins tutoring others.", takeaway: "Rosa was already a strong reader when she arrived."}
    "not stated":
      - {letter: "Ticket sales cover barely a third of what it costs to raise the curtain. For the rest, we turn to friends like you.", takeaway: "Ticket sales have fallen since last season."}
      - {letter: "Every dollar that reaches us by June 30 will be matched by a trustee who prefers to go unnamed.", takeaway: "The trustee once attended the school on a scholarship."}
      - {letter: "We haven't heard from you since 2019, and frankly, the dogs and I have been wondering what we did.", takeaway: "The recipient adopted a dog from us in 2019."}
      - {letter: "When Rosa first came to us she could not read a bus schedule. This fall she begins tutoring others.", takeaway: "Rosa joined the program to help her children with homework."}
    "backed":
      - {letter: "Ticket sales cover barely a third of what it costs to raise the curtain. For the rest, we turn to friends like you.", takeaway: "The theater could not get by on admissions alone."}
      - {letter: "Every dollar that reaches us by June 30 will be matched by a trustee who prefers to go unnamed.", takeaway: "Giving before July doubles the value of your gift."}
      - {letter: "We haven't heard from you since 2019, and frankly, the dogs and I have been wondering what we did.", takeaway: "The recipient has been out of touch for a while."}
      - {letter: "When Rosa first came to us she could not read a bus schedule. This fall she begins tutoring others.", takeaway: "Rosa's reading has come a long way."}
- type: "choice"
  instructions: "Compare the assertion with the clinical record."
  criteria: {"possible": null, "confirmed": null, "excluded": null}
  texts:
    "possible":
      - {record: "Denies chest pain at rest. Reports tightness after one flight of stairs, easing within minutes of sitting down.", assertion: "The patient has a family history of heart disease."}
      - {record: "States she takes the tablets as directed; however, pharmacy shows the 30-day supply was last filled five months ago.", assertion: "She stopped the tablets because they made her dizzy."}
      - {record: "Films show no fracture. Ankle wrapped, may bear weight as tolerated, return if swelling has not settled in a week.", assertion: "The patient twisted the ankle while playing sports."}
      - {record: "Lives alone since wife's death. Daughter brings meals on weekends, otherwise he is getting by on toast and tea.", assertion: "His daughter wants him to move in with her."}
    "confirmed":
      - {record: "Denies chest pain at rest. Reports tightness after one flight of stairs, easing within minutes of sitting down.", assertion: "Physical effort brings on the patient's symptoms."}
      - {record: "States she takes the tablets as directed; however, pharmacy shows the 30-day supply was last filled five months ago.", assertion: "Her account doesn't match the refill history."}
      - {record: "Films show no fracture. Ankle wrapped, may bear weight as tolerated, return if swelling has not settled in a week.", assertion: "The patient is allowed to stand on the ankle."}
      - {record: "Lives alone since wife's death. Daughter brings meals on weekends, otherwise he is getting by on toast and tea.", assertion: "The widower eats poorly during the week."}
    "excluded":
      - {record: "Denies chest pain at rest. Reports tightness after one flight of stairs, easing within minutes of sitting down.", assertion: "The tightness gets worse when the patient sits."}
      - {record: "States she takes the tablets as directed; however, pharmacy shows the 30-day supply was last filled five months ago.", assertion: "She has collected a refill at the pharmacy every month."}
      - {record: "Films show no fracture. Ankle wrapped, may bear weight as tolerated, return if swelling has not settled in a week.", assertion: "Imaging revealed a small break in the ankle."}
      - {record: "Lives alone since wife's death. Daughter brings meals on weekends, otherwise he is getting by on toast and tea.", assertion: "His daughter cooks for him every evening."}
- type: "choice"
  instructions: "According to the manual, how should the user's assumption be rated?"
  criteria: {"correct": "the manual implies it", "unspecified": "the manual does not say", "incorrect": "the manual implies the opposite"}
  texts:
    "correct":
      - {manual: "A faint smell during the first few uses is normal and will fade as the protective coating burns off.", assumption: "A slight odor when new is no cause for concern."}
      - {manual: "The door remains locked for two minutes after the cycle ends, even if power is disconnected.", assumption: "You have to wait briefly before unloading."}
      - {manual: "All parts except the motor base may go in the dishwasher; the base should only be wiped with a damp cloth.", assumption: "One component has to be cleaned by hand."}
      - {manual: "If the amber light stays on after step 4, repeat the procedure once before calling for service.", assumption: "Try a second time before asking for help."}
    "unspecified":
      - {manual: "A faint smell during the first few uses is normal and will fade as the protective coating burns off.", assumption: "The coating protects the element from rust during shipping."}
      - {manual: "The door remains locked for two minutes after the cycle ends, even if power is disconnected.", assumption: "A chime sounds when the door unlocks."}
      - {manual: "All parts except the motor base may go in the dishwasher; the base should only be wiped with a damp cloth.", assumption: "The blades stay sharp longer if washed by hand."}
      - {manual: "If the amber light stays on after step 4, repeat the procedure once before calling for service.", assumption: "The amber light indicates a blocked filter."}
    "incorrect":
      - {manual: "A faint smell during the first few uses is normal and will fade as the protective coating burns off.", assumption: "The smell builds up the more the appliance is used."}
      - {manual: "The door remains locked for two minutes after the cycle ends, even if power is disconnected.", assumption: "Pulling the plug releases the door immediately."}
      - {manual: "All parts except the motor base may go in the dishwasher; the base should only be wiped with a damp cloth.", assumption: "The base should be soaked in soapy water."}
      - {manual: "If the amber light stays on after step 4, repeat the procedure once before calling for service.", assumption: "Call for service as soon as the first attempt fails."}
- type: "choice"
  instructions: "Given the transcript, assess the proposition."
  criteria: {"may be true": null, "must be false": null, "must be true": null}
  texts:
    "may be true":
      - {transcript: "so we had three boys and then finally uh along came the girl and that was it we were done", proposition: "We kept having children because we wanted a girl."}
      - {transcript: "i mean i'll watch it if it's on but i wouldn't you know drive downtown and pay to sit in the bleachers", proposition: "I went to more games when tickets were cheaper."}
      - {transcript: "they said two weeks for the kitchen and that was oh gosh that was before easter and we're still using the microwave in the garage", proposition: "The delay is due to cabinets that haven't arrived."}
      - {transcript: "right and down here nobody has a basement you dig three feet and you've got yourself a pond", proposition: "Flood insurance is very expensive down here."}
    "must be false":
      - {transcript: "so we had three boys and then finally uh along came the girl and that was it we were done", proposition: "Our daughter has a little brother."}
      - {transcript: "i mean i'll watch it if it's on but i wouldn't you know drive downtown and pay to sit in the bleachers", proposition: "I refuse to watch it even on television."}
      - {transcript: "they said two weeks for the kitchen and that was oh gosh that was before easter and we're still using the microwave in the garage", proposition: "The kitchen was finished in the time they promised."}
      - {transcript: "right and down here nobody has a basement you dig three feet and you've got yourself a pond", proposition: "You have to dig deep to hit water around here."}
    "must be true":
      - {transcript: "so we had three boys and then finally uh along came the girl and that was it we were done", proposition: "Our daughter is the youngest of four."}
      - {transcript: "i mean i'll watch it if it's on but i wouldn't you know drive downtown and pay to sit in the bleachers", proposition: "I'm only a casual fan of the game."}
      - {transcript: "they said two weeks for the kitchen and that was oh gosh that was before easter and we're still using the microwave in the garage", proposition: "The kitchen job is running behind schedule."}
      - {transcript: "right and down here nobody has a basement you dig three feet and you've got yourself a pond", proposition: "The ground here is too wet for basements."}
- type: "choice"
  instructions: "Does the evidence verify the allegation?"
  criteria: {"verified": "the evidence shows it", "disproved": "the evidence shows otherwise", "insufficient": "the evidence does not decide it"}
  texts:
    "verified":
      - {evidence: "Inspectors were able to locate only 212 of the 340 laptops listed in the district's inventory.", allegation: "More than a hundred laptops were unaccounted for."}
      - {evidence: "The contract was awarded in May, a month before the other two bids were so much as opened.", allegation: "The winner was picked without considering the competing offers."}
      - {evidence: "Spending on the program rose each year of the period, while the number of households it served held steady.", allegation: "The cost per household went up over time."}
      - {evidence: "Managers told us they first learned of the leak from a local newspaper, rather than through the required internal report.", allegation: "Managers said the press alerted them to the leak."}
    "disproved":
      - {evidence: "Inspectors were able to locate only 212 of the 340 laptops listed in the district's inventory.", allegation: "Inspectors found fewer than half of the listed laptops."}
      - {evidence: "The contract was awarded in May, a month before the other two bids were so much as opened.", allegation: "Officials compared all three bids before making the award."}
      - {evidence: "Spending on the program rose each year of the period, while the number of households it served held steady.", allegation: "The extra money brought many more families into the program."}
      - {evidence: "Managers told us they first learned of the leak from a local newspaper, rather than through the required internal report.", allegation: "Managers credited internal reporting with first alerting them."}
    "insufficient":
      - {evidence: "Inspectors were able to locate only 212 of the 340 laptops listed in the district's inventory.", allegation: "Former employees took some of the laptops home."}
      - {evidence: "The contract was awarded in May, a month before the other two bids were so much as opened.", allegation: "The other two bids were lower than the winning one."}
      - {evidence: "Spending on the program rose each year of the period, while the number of households it served held steady.", allegation: "Administrative salaries account for most of the increase."}
      - {evidence: "Managers told us they first learned of the leak from a local newspaper, rather than through the required internal report.", allegation: "An employee tipped off the newspaper about the leak."}
- type: "choice"
  instructions: "How does the interpretation relate to the dialogue?"
  criteria: {"contradicts": null, "follows": null, "neutral": null}
  texts:
    "contradicts":
      - {dialogue: "'Is it far?' the boy asked. 'Ask me again tomorrow night,' said the carter, and clicked to the mule.", interpretation: "The carter expects to arrive within the hour."}
      - {dialogue: "'I'd have sold it for half that,' Marta whispered, once the dealer's van was safely round the corner.", interpretation: "Marta was disappointed by how little the dealer paid."}
      - {dialogue: "'So you do remember me.' He set down the glass. 'I'd been hoping the beard would do more.'", interpretation: "His beard had fooled the other person completely."}
      - {dialogue: "'Not a word to Father,' said Lena, sweeping the last blue pieces of it into her apron.", interpretation: "Lena asks for Father to be told at once."}
    "follows":
      - {dialogue: "'Is it far?' the boy asked. 'Ask me again tomorrow night,' said the carter, and clicked to the mule.", interpretation: "They have a long journey ahead of them."}
      - {dialogue: "'I'd have sold it for half that,' Marta whispered, once the dealer's van was safely round the corner.", interpretation: "Marta got more than she was willing to accept."}
      - {dialogue: "'So you do remember me.' He set down the glass. 'I'd been hoping the beard would do more.'", interpretation: "He had wanted to go unrecognized."}
      - {dialogue: "'Not a word to Father,' said Lena, sweeping the last blue pieces of it into her apron.", interpretation: "Lena wants the breakage kept secret."}
    "neutral":
      - {dialogue: "'Is it far?' the boy asked. 'Ask me again tomorrow night,' said the carter, and clicked to the mule.", interpretation: "The boy has never left his village before."}
      - {dialogue: "'I'd have sold it for half that,' Marta whispered, once the dealer's van was safely round the corner.", interpretation: "The dealer will lose money on the purchase."}
      - {dialogue: "'So you do remember me.' He set down the glass. 'I'd been hoping the beard would do more.'", interpretation: "He grew the beard while he was in prison."}
      - {dialogue: "'Not a word to Father,' said Lena, sweeping the last blue pieces of it into her apron.", interpretation: "Lena broke her father's favorite vase."}
- type: "choice"
  instructions: "Assume the text is true. Select the status of the candidate."
  criteria: {"neutral": "neither implied nor ruled out", "entailed": "a reader would infer it", "contradicted": "a reader would reject it"}
  texts:
    "neutral":
      - {text: "The town owed its fortune to salt, and when the mines gave out, so did most of the population.", candidate: "The town's salt was exported across the continent."}
      - {text: "well i'd never changed a tire in my life but there wasn't anybody coming so i got the book out and did it", candidate: "The tire went flat late at night."}
      - {text: "Such waivers, once granted only in emergencies, are now issued as a matter of routine.", candidate: "The waivers are now processed through an online form."}
      - {text: "He had rehearsed the speech all the way up the hill, but at the door he only asked to borrow the ladder.", candidate: "He had intended to propose marriage that day."}
    "entailed":
      - {text: "The town owed its fortune to salt, and when the mines gave out, so did most of the population.", candidate: "Many residents left after the mining ended."}
      - {text: "well i'd never changed a tire in my life but there wasn't anybody coming so i got the book out and did it", candidate: "I managed my first tire change by myself."}
      - {text: "Such waivers, once granted only in emergencies, are now issued as a matter of routine.", candidate: "It has become more common to receive a waiver."}
      - {text: "He had rehearsed the speech all the way up the hill, but at the door he only asked to borrow the ladder.", candidate: "He didn't say what he had planned to say."}
    "contradicted":
      - {text: "The town owed its fortune to salt, and when the mines gave out, so did most of the population.", candidate: "The town kept growing after the mines closed."}
      - {text: "well i'd never changed a tire in my life but there wasn't anybody coming so i got the book out and did it", candidate: "A passing driver put the spare on for me."}
      - {text: "Such waivers, once granted only in emergencies, are now issued as a matter of routine.", candidate: "The waivers are still reserved for emergencies."}
      - {text: "He had rehearsed the speech all the way up the hill, but at the door he only asked to borrow the ladder.", candidate: "He delivered his prepared speech on the doorstep."}
- type: "choice"
  instructions: "Can the inference be drawn from the context?"
  criteria: {"contrary": null, "uncertain": null, "valid": null}
  texts:
    "contrary":
      - {context: "Even the cheapest of these apartments would swallow two thirds of a starting teacher's pay.", inference: "Several of the apartments cost a quarter of a new teacher's pay."}
      - {context: "yeah he's a he's all bark the mailman scratches his ears and he just rolls right over", inference: "The dog attacks the mailman whenever he comes close."}
      - {context: "The frescoes are lit for only ten minutes each hour to slow their fading, so time your visit accordingly.", inference: "The frescoes are illuminated continuously during opening hours."}
      - {context: "Were it not for a last-minute bequest, this newsletter would be announcing the closure of our clinic.", inference: "The bequest arrived too late to keep the clinic open."}
    "uncertain":
      - {context: "Even the cheapest of these apartments would swallow two thirds of a starting teacher's pay.", inference: "Most new teachers in the area live with roommates."}
      - {context: "yeah he's a he's all bark the mailman scratches his ears and he just rolls right over", inference: "The mailman carries treats for the dog."}
      - {context: "The frescoes are lit for only ten minutes each hour to slow their fading, so time your visit accordingly.", inference: "The frescoes are the oldest in the region."}
      - {context: "Were it not for a last-minute bequest, this newsletter would be announcing the closure of our clinic.", inference: "The bequest came from a former patient."}
    "valid":
      - {context: "Even the cheapest of these apartments would swallow two thirds of a starting teacher's pay.", inference: "New teachers would struggle to afford any of these apartments."}
      - {context: "yeah he's a he's all bark the mailman scratches his ears and he just rolls right over", inference: "The dog is noisy but harmless."}
      - {context: "The frescoes are lit for only ten minutes each hour to slow their fading, so time your visit accordingly.", inference: "Light is harmful to the paintings."}
      - {context: "Were it not for a last-minute bequest, this newsletter would be announcing the closure of our clinic.", inference: "Money left in a will saved the clinic."}
- type: "choice"
  instructions: "Rate the restatement against the original wording."
  criteria: {"embellished": "it adds an unstated detail", "opposite": "it cannot hold alongside the original", "faithful": "it says the same or less"}
  texts:
    "embellished":
      - {original: "Few of the reforms announced with such fanfare that spring outlived the minister who announced them.", restatement: "The reforms were abandoned because they cost too much."}
      - {original: "um we do recycle the cans and the paper but glass you have to haul it over there yourself so we don't bother", restatement: "We recycle cans to get the deposit money back."}
      - {original: "Participation is voluntary, but states that opt out forfeit their share of the associated highway funds.", restatement: "Nearly every state has chosen to take part."}
      - {original: "The path, if it deserves the name, vanishes into scree well short of the summit.", restatement: "The trail was wiped out by a recent landslide."}
    "opposite":
      - {original: "Few of the reforms announced with such fanfare that spring outlived the minister who announced them.", restatement: "The reforms were introduced quietly and proved durable."}
      - {original: "um we do recycle the cans and the paper but glass you have to haul it over there yourself so we don't bother", restatement: "Our glass gets collected right from the curb."}
      - {original: "Participation is voluntary, but states that opt out forfeit their share of the associated highway funds.", restatement: "States receive the highway funds whether they join or not."}
      - {original: "The path, if it deserves the name, vanishes into scree well short of the summit.", restatement: "A clear trail leads right up to the peak."}
    "faithful":
      - {original: "Few of the reforms announced with such fanfare that spring outlived the minister who announced them.", restatement: "Most of those reforms did not last."}
      - {original: "um we do recycle the cans and the paper but glass you have to haul it over there yourself so we don't bother", restatement: "We skip recycling glass because it's inconvenient."}
      - {original: "Participation is voluntary, but states that opt out forfeit their share of the associated highway funds.", restatement: "States lose money by declining to take part."}
      - {original: "The path, if it deserves the name, vanishes into scree well short of the summit.", restatement: "The trail doesn't go all the way to the top."}
- type: "choice"
  instructions: "Is the second text a consequence of the first, compatible with it, or inconsistent with it?"
  criteria: {"consequence": null, "merely compatible": null, "inconsistent": null}
  texts:
    "consequence":
      - {first: "The captain was the last to learn of it, and he learned of it from the cook.", second: "The cook knew about it before the captain did."}
      - {first: "i thought i'd hate being retired but honestly i don't know how i ever had time to go to work", second: "I keep very busy in retirement."}
      - {first: "Wound edges clean and dry, no sign of infection. Sutures to stay in another five days.", second: "The stitches are not ready to come out yet."}
      - {first: "Only after the third outage did the authority replace the cable its engineers had flagged years earlier.", second: "The authority was slow to act on a warning."}
    "merely compatible":
      - {first: "The captain was the last to learn of it, and he learned of it from the cook.", second: "The cook told the captain in hope of a reward."}
      - {first: "i thought i'd hate being retired but honestly i don't know how i ever had time to go to work", second: "I do a lot of volunteering now that I'm retired."}
      - {first: "Wound edges clean and dry, no sign of infection. Sutures to stay in another five days.", second: "The wound is unlikely to leave a scar."}
      - {first: "Only after the third outage did the authority replace the cable its engineers had flagged years earlier.", second: "The third outage lasted longer than the first two."}
    "inconsistent":
      - {first: "The captain was the last to learn of it, and he learned of it from the cook.", second: "The captain broke the news to the cook."}
      - {first: "i thought i'd hate being retired but honestly i don't know how i ever had time to go to work", second: "My days have felt empty since I stopped working."}
      - {first: "Wound edges clean and dry, no sign of infection. Sutures to stay in another five days.", second: "The stitches were removed at today's visit."}
      - {first: "Only after the third outage did the authority replace the cable its engineers had flagged years earlier.", second: "The faulty cable had escaped the engineers' notice."}
- type: "choice"
  instructions: "A reader saw the quotation and made a remark. Is the remark justified?"
  criteria: {"mistaken": "the quotation goes against it", "justified": "the quotation gives grounds for it", "speculative": "it goes beyond the quotation"}
  texts:
    "mistaken":
      - {quotation: "Critics adored the show, which may explain why it was gone in three weeks, unseen by anyone who had to pay.", remark: "The show enjoyed a long run with packed houses."}
      - {quotation: "For the price of one lunch out, you can put a week of breakfasts in front of a child.", remark: "A week of breakfasts costs far more than eating lunch out."}
      - {quotation: "Haggling is expected in the bazaar, but try it in the shops along the boulevard and you will be shown the door.", remark: "Bazaar traders are shocked when customers bargain."}
      - {quotation: "Her coat had been a good one once, and she had turned the cuffs so that it might seem so still.", remark: "She was wearing a brand new coat."}
    "justified":
      - {quotation: "Critics adored the show, which may explain why it was gone in three weeks, unseen by anyone who had to pay.", remark: "The show flopped despite good reviews."}
      - {quotation: "For the price of one lunch out, you can put a week of breakfasts in front of a child.", remark: "A small donation feeds a child for several mornings."}
      - {quotation: "Haggling is expected in the bazaar, but try it in the shops along the boulevard and you will be shown the door.", remark: "Prices in the boulevard shops are not negotiable."}
      - {quotation: "Her coat had been a good one once, and she had turned the cuffs so that it might seem so still.", remark: "She tried to hide how worn her coat was."}
    "speculative":
      - {quotation: "Critics adored the show, which may explain why it was gone in three weeks, unseen by anyone who had to pay.", remark: "The show's tickets were unusually expensive."}
      - {quotation: "For the price of one lunch out, you can put a week of breakfasts in front of a child.", remark: "The breakfasts are served at school before classes begin."}
      - {quotation: "Haggling is expected in the bazaar, but try it in the shops along the boulevard and you will be shown the door.", remark: "Goods on the boulevard are of higher quality."}
      - {quotation: "Her coat had been a good one once, and she had turned the cuffs so that it might seem so still.", remark: "The coat had been handed down by her mother."}
- type: "choice"
  instructions: "Label the hypothesis using only the snippet."
  criteria: {"true": null, "false": null, "unknown": null}
  texts:
    "true":
      - {snippet: "oh it's it's not that i mind the cold it's that it's dark at four thirty that gets to me", hypothesis: "The early darkness bothers me more than the temperature."}
      - {snippet: "Restoring factory defaults erases saved stations but leaves any installed firmware updates in place.", hypothesis: "After a reset, your stations will be gone."}
      - {snippet: "We did not independently verify these totals, which were supplied by the grantees themselves.", hypothesis: "The numbers are self-reported by grant recipients."}
      - {snippet: "The twins had the same face, but it was only Paul's that people were glad to see at the door.", hypothesis: "Paul was better liked than his twin."}
    "false":
      - {snippet: "oh it's it's not that i mind the cold it's that it's dark at four thirty that gets to me", hypothesis: "I love how early night falls here."}
      - {snippet: "Restoring factory defaults erases saved stations but leaves any installed firmware updates in place.", hypothesis: "A reset rolls back the installed firmware updates."}
      - {snippet: "We did not independently verify these totals, which were supplied by the grantees themselves.", hypothesis: "We checked the totals against outside records."}
      - {snippet: "The twins had the same face, but it was only Paul's that people were glad to see at the door.", hypothesis: "The twins looked nothing like each other."}
    "unknown":
      - {snippet: "oh it's it's not that i mind the cold it's that it's dark at four thirty that gets to me", hypothesis: "I grew up somewhere with much milder winters."}
      - {snippet: "Restoring factory defaults erases saved stations but leaves any installed firmware updates in place.", hypothesis: "A factory reset takes less than a minute."}
      - {snippet: "We did not independently verify these totals, which were supplied by the grantees themselves.", hypothesis: "Some grantees inflated the totals they supplied."}
      - {snippet: "The twins had the same face, but it was only Paul's that people were glad to see at the door.", hypothesis: "Paul's twin owed money to many of the neighbors."}
- type: "choice"
  instructions: "Does the message commit its author to the statement?"
  criteria: {"denied": "the author has in effect said the reverse", "uncommitted": "the author has not said either way", "committed": "the author has in effect said so"}
  texts:
    "denied":
      - {message: "We had hoped to break ground in April. With your help, we may yet do so before the frost.", statement: "The builders began work in April as planned."}
      - {message: "look i'm not saying the guy's a crook i'm just saying i'd count my change", statement: "I have complete faith in his honesty."}
      - {message: "Far from silencing the pamphlet, the ban gave it the only readers it ever had.", statement: "The pamphlet was widely read before it was banned."}
      - {message: "Sorry to miss you both on Sunday, we got as far as the bridge before the car had other ideas.", statement: "We stayed at home all day on Sunday."}
    "uncommitted":
      - {message: "We had hoped to break ground in April. With your help, we may yet do so before the frost.", statement: "The delay was caused by rising lumber prices."}
      - {message: "look i'm not saying the guy's a crook i'm just saying i'd count my change", statement: "That man shortchanged me last week."}
      - {message: "Far from silencing the pamphlet, the ban gave it the only readers it ever had.", statement: "The pamphlet's author was fined under the ban."}
      - {message: "Sorry to miss you both on Sunday, we got as far as the bridge before the car had other ideas.", statement: "The car had to be towed from the bridge."}
    "committed":
      - {message: "We had hoped to break ground in April. With your help, we may yet do so before the frost.", statement: "Construction has not started so far."}
      - {message: "look i'm not saying the guy's a crook i'm just saying i'd count my change", statement: "I don't entirely trust that man."}
      - {message: "Far from silencing the pamphlet, the ban gave it the only readers it ever had.", statement: "Prohibiting the pamphlet brought it an audience."}
      - {message: "Sorry to miss you both on Sunday, we got as far as the bridge before the car had other ideas.", statement: "Car trouble kept us from seeing you."}
- type: "choice"
  instructions: "Determine whether the target sentence is derivable from the background."
  criteria: {"undecided": null, "derivable": null, "precluded": null}
  texts:
    "undecided":
      - {background: "Tolerating liquids, advanced to soft diet this a.m. If no further vomiting, home tomorrow.", target: "The vomiting was caused by food poisoning."}
      - {background: "Once a prison and later a customs house, the fort now holds nothing more alarming than a collection of lace.", target: "The lace on display was made by prisoners."}
      - {background: "yeah we looked at the the minivan but by the time you add it all up the wagon was four thousand less so we got that", target: "The wagon uses less fuel than the minivan."}
      - {background: "Complaints fell by half after the hotline closed, a decline the office presented as evidence of improved service.", target: "The hotline was closed in order to hide complaints."}
    "derivable":
      - {background: "Tolerating liquids, advanced to soft diet this a.m. If no further vomiting, home tomorrow.", target: "The patient has not been discharged yet."}
      - {background: "Once a prison and later a customs house, the fort now holds nothing more alarming than a collection of lace.", target: "The fort has served several purposes over time."}
      - {background: "yeah we looked at the the minivan but by the time you add it all up the wagon was four thousand less so we got that", target: "We bought the less expensive of the two vehicles."}
      - {background: "Complaints fell by half after the hotline closed, a decline the office presented as evidence of improved service.", target: "The office took credit for the drop in complaints."}
    "precluded":
      - {background: "Tolerating liquids, advanced to soft diet this a.m. If no further vomiting, home tomorrow.", target: "The patient is still restricted to liquids only."}
      - {background: "Once a prison and later a customs house, the fort now holds nothing more alarming than a collection of lace.", target: "Inmates are still locked up in the fort."}
      - {background: "yeah we looked at the the minivan but by the time you add it all up the wagon was four thousand less so we got that", target: "We ended up paying extra for the minivan."}
      - {background: "Complaints fell by half after the hotline closed, a decline the office presented as evidence of improved service.", target: "Complaints doubled once the hotline was shut down."}
- type: "choice"
  instructions: "Given the account, how likely is the description to hold?"
  criteria: {"definitely": "any ordinary reader would accept it", "perhaps": "more information is needed", "definitely not": "any ordinary reader would reject it"}
  texts:
    "definitely":
      - {account: "Omar counted the horses again, slower this time, and again it came out one short.", description: "One of the horses was missing."}
      - {account: "my mom made everything from scratch and i guess i rebelled because if it doesn't come in a box i don't make it", description: "I rely on packaged food, unlike my mother."}
      - {account: "The museum's new wing is a triumph, provided you have not come to look at pictures.", description: "The new wing is a poor setting for viewing art."}
      - {account: "Two people are needed to lift the panel into position; once it is on the hooks, one can finish the job.", description: "A helper is only required for part of the installation."}
    "perhaps":
      - {account: "Omar counted the horses again, slower this time, and again it came out one short.", description: "Somebody had left the gate open overnight."}
      - {account: "my mom made everything from scratch and i guess i rebelled because if it doesn't come in a box i don't make it", description: "My mother disapproves of the way I cook."}
      - {account: "The museum's new wing is a triumph, provided you have not come to look at pictures.", description: "The new wing went well over its budget."}
      - {account: "Two people are needed to lift the panel into position; once it is on the hooks, one can finish the job.", description: "The panel is the heaviest item in the package."}
    "definitely not":
      - {account: "Omar counted the horses again, slower this time, and again it came out one short.", description: "The second count put Omar's mind at rest."}
      - {account: "my mom made everything from scratch and i guess i rebelled because if it doesn't come in a box i don't make it", description: "I cook just the way my mom did."}
      - {account: "The museum's new wing is a triumph, provided you have not come to look at pictures.", description: "The new wing shows off the paintings perfectly."}
      - {account: "Two people are needed to lift the panel into position; once it is on the hooks, one can finish the job.", description: "One person can do the whole installation alone."}
- type: "choice"
  instructions: "Test the claim against the document."
  criteria: {"not enough information": null, "refutes": null, "supports": null}
  texts:
    "not enough information":
      - {document: "Employees hired before the cutoff keep their pensions, whereas those who came later are offered only a savings plan.", claim: "Newer employees are unhappy with the savings plan."}
      - {document: "The lake is at its fullest in May; by September you can walk to the island without wetting your shoes.", claim: "Farmers draw on the lake to irrigate their fields."}
      - {document: "Hearing loss noted by spouse, not by pt, who attends today under protest and feels that people mumble.", claim: "The patient worked around loud machinery for years."}
      - {document: "Not one cent of your gift goes to salaries, because every one of us, director included, works for free.", claim: "The director has a paid job somewhere else."}
    "refutes":
      - {document: "Employees hired before the cutoff keep their pensions, whereas those who came later are offered only a savings plan.", claim: "Recent hires can choose between a pension and a savings plan."}
      - {document: "The lake is at its fullest in May; by September you can walk to the island without wetting your shoes.", claim: "The island can be reached only by boat all year."}
      - {document: "Hearing loss noted by spouse, not by pt, who attends today under protest and feels that people mumble.", claim: "The patient came in worried about going deaf."}
      - {document: "Not one cent of your gift goes to salaries, because every one of us, director included, works for free.", claim: "Only the director draws a wage from the charity."}
    "supports":
      - {document: "Employees hired before the cutoff keep their pensions, whereas those who came later are offered only a savings plan.", claim: "Retirement benefits depend on when a person was hired."}
      - {document: "The lake is at its fullest in May; by September you can walk to the island without wetting your shoes.", claim: "The water level drops over the summer."}
      - {document: "Hearing loss noted by spouse, not by pt, who attends today under protest and feels that people mumble.", claim: "The patient was reluctant to come to the appointment."}
      - {document: "Not one cent of your gift goes to salaries, because every one of us, director included, works for free.", claim: "The organization is run by volunteers."}
- type: "choice"
  instructions: "What does the observation tell us about the guess?"
  criteria: {"right": "the observation bears it out", "wrong": "the observation shows it is mistaken", "possible": "the observation leaves it unsettled"}
  texts:
    "right":
      - {observation: "i got called for jury duty twice and both times i sat there all day and they sent me home never saw a courtroom", guess: "I have been summoned without ever hearing a case."}
      - {observation: "The kettle was still warm and a cigarette smoked in the saucer, but every room in the cottage was empty.", guess: "Somebody had been in the cottage moments earlier."}
      - {observation: "Everyone in this town favors more housing, so long as it goes up somewhere they cannot see it.", guess: "Residents object to building near their own homes."}
      - {observation: "The backlog shrank in the fourth quarter, though chiefly because fewer claims came in, as processing speed was unchanged.", guess: "Lower demand was the main reason the backlog fell."}
    "wrong":
      - {observation: "i got called for jury duty twice and both times i sat there all day and they sent me home never saw a courtroom", guess: "I served on a trial the second time around."}
      - {observation: "The kettle was still warm and a cigarette smoked in the saucer, but every room in the cottage was empty.", guess: "The cottage had stood deserted for months."}
      - {observation: "Everyone in this town favors more housing, so long as it goes up somewhere they cannot see it.", guess: "Townspeople are eager for new housing right next door."}
      - {observation: "The backlog shrank in the fourth quarter, though chiefly because fewer claims came in, as processing speed was unchanged.", guess: "Faster processing was what reduced the backlog."}
    "possible":
      - {observation: "i got called for jury duty twice and both times i sat there all day and they sent me home never saw a courtroom", guess: "I was disappointed not to be chosen for a jury."}
      - {observation: "The kettle was still warm and a cigarette smoked in the saucer, but every room in the cottage was empty.", guess: "The occupant had slipped out through the back door."}
      - {observation: "Everyone in this town favors more housing, so long as it goes up somewhere they cannot see it.", guess: "Rents in this town are the highest in the state."}
      - {observation: "The backlog shrank in the fourth quarter, though chiefly because fewer claims came in, as processing speed was unchanged.", guess: "Fewer claims came in because of the holidays."}
- type: "choice"
  instructions: "Choose the relation between the given line and the proposed line."
  criteria: {"rules out": null, "implies": null, "leaves open": null}
  texts:
    "rules out":
      - {given: "Nadia had not spoken to her brother in six years, and she did not propose to start at a wedding.", proposed: "Nadia planned to patch things up with him at the wedding."}
      - {given: "uh we rented for the longest time and then the landlord said he was selling so we just went ahead and bought it off him", proposed: "We had to move out when the landlord sold."}
      - {given: "Skip the cable car queue and take the mule track, which is slower but has the very same views for nothing.", proposed: "The cable car offers much finer views than the track."}
      - {given: "The sensor ignores animals under twenty kilograms unless they climb onto furniture within two meters of it.", proposed: "Light animals are ignored wherever they are in the room."}
    "implies":
      - {given: "Nadia had not spoken to her brother in six years, and she did not propose to start at a wedding.", proposed: "Nadia meant to keep up her silence toward her brother."}
      - {given: "uh we rented for the longest time and then the landlord said he was selling so we just went ahead and bought it off him", proposed: "We own the home we used to rent."}
      - {given: "Skip the cable car queue and take the mule track, which is slower but has the very same views for nothing.", proposed: "You can enjoy the scenery without paying a fare."}
      - {given: "The sensor ignores animals under twenty kilograms unless they climb onto furniture within two meters of it.", proposed: "A small pet can sometimes set off the sensor."}
    "leaves open":
      - {given: "Nadia had not spoken to her brother in six years, and she did not propose to start at a wedding.", proposed: "Nadia and her brother had quarreled over an inheritance."}
      - {given: "uh we rented for the longest time and then the landlord said he was selling so we just went ahead and bought it off him", proposed: "The landlord gave us a good price."}
      - {given: "Skip the cable car queue and take the mule track, which is slower but has the very same views for nothing.", proposed: "The mule track is shaded for most of the way."}
      - {given: "The sensor ignores animals under twenty kilograms unless they climb onto furniture within two meters of it.", proposed: "The sensitivity can be adjusted for larger dogs."}
