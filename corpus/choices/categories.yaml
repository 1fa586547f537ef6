# Model-written and model-labelled training text: 9 news, 11 emotion and 10 routing groups.
- type: choice
  instructions: "Which desk should get this story?"
  criteria: {"international": null, "sport": null, "economy": null, "technology": null}
  texts:
    "international":
      - "Border talks resume after oil town truce. Envoys from both countries met on Tuesday to discuss prisoner exchanges and a withdrawal of troops from the disputed valley."
      - "Stadium shelters thousands as floods spread. Families fleeing swollen rivers in Mozambique slept on a football pitch while aid agencies appealed for boats and clean water."
      - "President concedes in televised address. The Andean leader accepted defeat on Monday after an electronic count gave the opposition a clear lead in nearly every province."
    "sport":
      - "Kenya and Ethiopia renew old battle in Berlin. The neighbours split the marathon titles on Sunday, with both races settled inside the last four hundred metres."
      - "Club pays record 70 million for striker. The league leaders signed the forward on a five-year contract and expect him to start in Saturday's derby."
      - "Sensor fault mars semi-final. The top seed recovered from two disputed electronic line calls to win in three sets and reach her first grass-court final."
    "economy":
      - "Japan's exports shrink for third month. Weak orders for cars and electronics widened the trade deficit, prompting economists to lower their growth forecasts for the year."
      - "Brazil lifts interest rates despite ministers' protests. The central bank raised borrowing costs by half a point, citing persistent inflation in food and rents."
      - "Hiring slows as factories trim shifts. Employers added far fewer jobs than forecast in March, and wage growth eased to its weakest pace in two years."
    "technology":
      - "Indonesian government moves to open-source desktops. Ministries will replace proprietary operating systems on 200,000 computers, using a locally maintained distribution with automatic security updates."
      - "Chipmaker bets its recovery on new processor. After a losing quarter, the company unveiled a design that stacks memory above the cores and halves power consumption."
      - "Worm spreads through routers in forty countries. Security researchers said the malicious code exploits a firmware flaw and urged owners to install a patch released on Friday."
- type: choice
  instructions: "Pick the newspaper section for this wire item."
  criteria: {"world": "Foreign politics, conflict and disasters", "business": "Companies, trade and finance", "science": "Research, space and nature", "sports": "Competitions and athletes"}
  texts:
    "world":
      - "Rockets hit port city as ceasefire collapses. At least nine people were wounded overnight, officials said, and mediators left the capital without setting a date to return."
      - "Nuclear inspectors expelled in diplomatic row. The government ordered the team out within two days, drawing condemnation from neighbouring states and calls for an emergency summit."
      - "Coalition falls in Slovakia. The prime minister lost a confidence vote on Thursday after a junior partner walked out, making an early election all but certain."
    "business":
      - "Unrest abroad sends crude higher. Oil futures gained four percent on Wednesday as traders priced in supply disruptions, lifting producers' shares and hurting airlines."
      - "Running shoe maker stumbles. The sportswear group cut its profit outlook, blaming unsold inventory and heavy discounting at its stores in Europe and China."
      - "Laboratory supplier agrees to takeover. The maker of microscopes and reagents accepted a cash offer worth three billion dollars, a 28 percent premium to Friday's close."
    "science":
      - "India's lunar probe finds buried ice. Radar readings released by the government space agency suggest frozen water lies two metres beneath a crater near the south pole."
      - "Road crews in Peru expose ancient whale. Palaeontologists say the skeleton's small hind legs help explain how the animals moved from land into the sea."
      - "Sprinting cheetahs give up a secret. Biologists using motion collars found that braking and turning, rather than top speed, decide whether a hunt succeeds."
    "sports":
      - "Australia crush Sri Lanka in hostile morning spell. The tourists took six wickets before lunch to seal the second test with a day to spare."
      - "Blood test costs cyclist her title. The governing body imposed a two-year ban on Monday and awarded last season's road championship to the runner-up."
      - "Bankrupt club keeps on winning. Unpaid since October, the players earned a fifth straight victory with a late header and climbed out of the relegation zone."
- type: choice
  instructions: "Under which heading does this report belong?"
  criteria: {"general": null, "markets": null, "computing": null, "health": null, "arts": null}
  texts:
    "general":
      - "Gallery district evacuated over wartime bomb. Army specialists removed the device from a building site on Monday, and residents were allowed home shortly before midnight."
      - "Missing hikers found after three nights. Rescuers reached the pair in a shepherd's hut on Sunday and said both were hungry but able to walk down."
      - "Fire closes street near stock exchange. Crews evacuated two apartment blocks before dawn after a blaze in a bakery, and police diverted the morning traffic."
    "markets":
      - "Software shares drag index lower. Investors sold growth stocks for a fourth session as bond yields climbed, erasing all of the benchmark's gains since January."
      - "Peso slides after election upset. The currency lost three percent against the dollar in early trading, while spreads on government debt widened sharply."
      - "Vaccine developer soars on debut. The stock closed 60 percent above its offer price, raising bankers' hopes of a revival in new listings."
    "computing":
      - "Spain switches on fastest supercomputer. The state-funded machine, opened by the prime minister, links 30,000 accelerators through a new low-latency optical network."
      - "Database vendor rewrites engine to win back customers. The release adds distributed transactions and faster indexing, features that its rivals have sold for years."
      - "Hospitals warned over encryption bug. A flaw in a widely used code library lets expired certificates pass validation, its maintainers said as they published a fix."
    "health":
      - "Drugmaker's big seller linked to liver damage. Regulators told doctors to order regular blood tests for patients on the arthritis medicine after reviewing sixty cases."
      - "Ministers order measles campaign in border provinces. Clinics will vaccinate two million children after cases tripled, with doctors reporting a rise in pneumonia complications."
      - "Late screen use tied to teenage insomnia. Paediatricians recommend keeping phones out of bedrooms after a study linked them to shorter sleep and frequent headaches."
    "arts":
      - "Egypt welcomes home restored mural. The painting goes on show in Cairo next month, its original blues and golds visible for the first time in a century."
      - "Exiled playwright brings war to the stage. Her drama about a besieged village opened in Lisbon on Friday, with a cast of three and no scenery."
      - "Code becomes canvas at winter exhibition. Curators have hung forty computer-drawn works beside abstract paintings in a show that asks what makes a picture original."
- type: choice
  instructions: "Assign the bulletin to one news category."
  criteria: {"national": null, "companies": null, "science and technology": null, "sport": null}
  texts:
    "national":
      - "Parliament backs lower voting age. Sixteen-year-olds will be able to take part in the next general election under a bill approved late on Wednesday."
      - "Minister resigns over leaked emails. The justice secretary stepped down after messages showed that she had known for months about overcrowding in the country's prisons."
      - "Storm cuts off northern towns. Soldiers delivered food and generators on Saturday as the government declared an emergency in five counties and closed schools."
    "companies":
      - "Regulator blocks supermarket merger. The two chains abandoned their deal on Tuesday and said they would return the cash to shareholders through buybacks instead."
      - "Airline chief ousted after losses. The board named its finance director as interim leader and opened talks with lenders about refinancing the carrier's debt."
      - "Brewer toasts football summer. Quarterly revenue rose eleven percent as the tournament filled bars, allowing the group to restore its dividend a year early."
    "science and technology":
      - "Senators hear how voting app leaks data. Cryptographers demonstrated a weakness in its random number generator and proposed a protocol that would prevent the problem."
      - "Search firm challenges rivals with offline translator. The free software runs entirely on a phone and handles spoken conversation in thirty languages, the company said."
      - "Carmaker's lab doubles battery life. Engineers reported that a ceramic electrolyte survived five thousand charging cycles, although commercial production remains years away."
    "sport":
      - "Nation gets holiday after cup triumph. The rugby team held on by one point in the final, ending a wait of 32 years for the trophy."
      - "Owners lose faith in coach. The basketball franchise dismissed him on Monday after nine consecutive defeats, with two seasons left on his contract."
      - "New wing delivers pole position. The team's redesigned car was fastest in qualifying by three tenths of a second, leaving the championship leader on the second row."
- type: choice
  instructions: "Which editor handles this item?"
  criteria: {"society": "Communities, welfare and everyday life", "medicine": "Diseases and treatments", "internet": "Online services and networks", "environment": "Climate, pollution and wildlife", "finance": "Banks, credit and investment"}
  texts:
    "society":
      - "More adults stay in the family home. Census figures show one in three people under thirty lives with parents, changing habits around marriage and caring for relatives."
      - "Village reopens its last cafe. Volunteers are taking turns behind the counter to give older residents somewhere to meet after the post office closed."
      - "Foster families in short supply. Charities say siblings are increasingly being separated because too few households have room to take in more than one child."
    "medicine":
      - "Phone camera helps catch infant jaundice. In a trial at rural clinics, nurses identified affected newborns two days earlier and fewer babies needed blood transfusions."
      - "Cheap pill cuts strokes in poor districts. A trial involving nine thousand patients found that combining three generic drugs lowered blood pressure with few side effects."
      - "Surgeons transplant kidney kept alive for two days. The recipient, a retired bank clerk, no longer needs dialysis and shows no sign of rejection."
    "internet":
      - "Turkey's web users turn to relays. Traffic on encrypted proxy services tripled after officials blocked a video site, according to firms that monitor network routing."
      - "Social network lets parents reset teen feeds. The company, facing falling advertising sales, introduced controls that erase recommendation history and disable autoplay."
      - "Undersea cable brings broadband to Pacific islands. The fibre link replaces satellite connections and should cut page loading times for some 90,000 subscribers."
    "environment":
      - "Data centres blamed as marsh dries out. Ecologists say that groundwater pumping has shrunk the wetland by a third and driven away its breeding cranes."
      - "Mine runoff empties river of fish. Samples taken downstream of the profitable copper operation showed metal levels twenty times the limit, threatening otters and wetland birds."
      - "City gardens bring back bumblebees. Counts have doubled since residents stopped mowing verges, conservationists said, with two rare species recorded for the first time."
    "finance":
      - "App-only bank seeks emergency capital. The lender is in talks with investors after depositors withdrew a quarter of their balances in less than a week."
      - "Families fall behind on card debt. Lenders raised provisions for bad loans by a fifth and tightened credit limits as arrears reached a decade high."
      - "Green bond draws record orders. Pension funds bid for six times the amount on offer, allowing the issuer to price the ten-year debt below guidance."
- type: choice
  instructions: "What is the main subject of this dispatch?"
  criteria: {"world affairs": null, "commerce": null, "software": null, "space": null, "athletics": null}
  texts:
    "world affairs":
      - "Missile launch prompts emergency council session. Ambassadors traded accusations on Friday but failed to agree on a statement condemning the test over the strait."
      - "Online call brings crowds to capital. Tens of thousands demanded that the military government step aside, as foreign embassies urged both sides to show restraint."
      - "Aid workers freed after six months. The four were handed to tribal elders near the frontier following negotiations led by a neighbouring government."
    "commerce":
      - "Vietnam overtakes rivals in furniture sales. Exporters won orders from large retailers seeking cheaper suppliers, pushing shipments up by eighteen percent last year."
      - "Shops report weak holiday takings. Deep discounts on toys and laptops failed to attract customers, leaving department stores with thin margins and full warehouses."
      - "Canal delays double freight rates. Importers are paying far more for each container and warn that wholesale prices for coffee and clothing will follow."
    "software":
      - "European ruling brings browser redesign. The next version lets users swap the default search provider and remove bundled extensions, its developers said on Thursday."
      - "Office suite upgrade slips to spring. The publisher, which depends on it for half its revenue, needs more time to fix spreadsheet crashes and file synchronisation."
      - "Estonia shares its tax filing code. The government published the source repository and programming interfaces so that developers abroad can adapt the application."
    "space":
      - "Budget deal rescues Venus mission. European ministers approved the orbiter, which will map volcanoes through the planet's clouds and sample gases in its upper atmosphere."
      - "Russian and American crew dock despite tensions. The capsule reached the orbiting station after a three-hour flight, delivering experiments and a replacement oxygen generator."
      - "Start-up's costly gamble reaches orbit. The privately financed rocket deployed six satellites on its third attempt and returned its booster to a floating platform."
    "athletics":
      - "Jamaica dethrone United States in relay. A flawless final handover gave the sprinters victory by four hundredths of a second in front of a sold-out crowd."
      - "Refugee runner takes gold. Eight years after fleeing civil war, she won the 5,000 metres with a fierce last lap and a championship record."
      - "Vaulter soars to million-dollar bonus. He cleared six metres at the first attempt in Zurich to finish the season unbeaten in twelve meetings."
- type: choice
  instructions: "Choose the feed in which to publish this article."
  criteria: {"general news": "Events with no specialist feed", "tech": "Devices, software and telecommunications", "money": "Earnings, prices and personal finance", "culture": "Film, music, books and theatre"}
  texts:
    "general news":
      - "Jury convicts driver in bridge crash. Phone records showed that he had been awake for thirty hours before the collision, the court was told."
      - "Mayor survives recall vote. The former actor kept her office by fewer than nine hundred ballots after a campaign dominated by policing and refuse collection."
      - "Ferry passengers rescued off Greek island. Coastguards took 140 people ashore after the vessel ran aground in fog, and no serious injuries were reported."
    "tech":
      - "Handset maker's profit rests on folding screen. Its new model uses a thinner hinge and flexible glass that engineers say will withstand ten years of use."
      - "Record labels test inaudible watermark. The system embeds an identifier in audio files that survives compression and can be detected by a server in milliseconds."
      - "South Korea trials next wireless standard. Government engineers transmitted a hundred gigabits a second across a campus using antennas smaller than a coin."
    "money":
      - "Cinema chain misses earnings forecast. Higher rents and interest charges wiped out gains from a strong summer, sending its shares down nine percent."
      - "Savers urged to switch accounts. Many banks are still paying under one percent on deposits, although fixed-term rates have risen to a fifteen-year high."
      - "Budget raises pension allowance. Workers will be able to put aside more of their salary tax-free from April, saving a typical earner about 300 a year."
    "culture":
      - "Banned film wins top festival prize. The director, barred from leaving her country, was praised by the jury for a quiet portrait of two sisters."
      - "Robot narrator charms book award judges. The debut novel, set in an abandoned data centre, beat five established authors to the fiction prize."
      - "Bank collapse becomes an opera. Critics admired the restless score and a chorus of traders at the premiere, though several found the last act too long."
- type: choice
  instructions: "Tag this agency copy with its beat."
  criteria: {"foreign": null, "industry": null, "research": null, "public health": null, "football": null}
  texts:
    "foreign":
      - "Ambassador recalled over spying claim. Relations between the two Baltic neighbours worsened on Monday after a former university lecturer was charged with passing on state secrets."
      - "Rebels seize provincial capital. Government troops withdrew past the cement works overnight, residents said, and thousands of civilians began walking towards the border."
      - "Island votes for independence. Nearly two thirds backed separation in Sunday's referendum, opening what diplomats expect to be years of constitutional negotiations."
    "industry":
      - "Mexico gains as television maker shifts production. The group will close two Asian plants and hire 5,000 assembly workers to reduce its shipping costs."
      - "German steelmaker idles two furnaces. High energy costs and thin order books will cut output by a quarter and put 3,000 workers on shorter hours."
      - "Gulf state orders eighty jets. The contract, signed during a presidential visit, will keep the manufacturer's assembly lines busy until the end of the decade."
    "research":
      - "Chinese team sets fusion record. Physicists at a state laboratory confined plasma for twenty minutes, according to a paper that describes a new magnet arrangement."
      - "Bees learn to roll a ball for sugar. The experiment suggests that insects can copy unfamiliar behaviour simply by watching one another, zoologists reported."
      - "Oil company cores reveal lost continent. Geologists dating rock from abandoned wells say that a large landmass sank beneath the ocean sixty million years ago."
    "public health":
      - "Cholera follows fighting into camps. Medical teams are chlorinating wells and distributing oral vaccine after recording 800 infections in a single week."
      - "Drinks levy linked to fewer rotten teeth. Hospital extractions among children have dropped by twelve percent since manufacturers reduced sugar, dental officials said."
    "football":
      - "Billionaire's side humbled by part-timers. A team of teachers and plumbers scored twice after the interval to knock the holders out of the cup."
      - "Morocco shut out Portugal amid tight security. A first-half penalty settled the friendly, which was watched by both countries' heads of government."
      - "Scan rules captain out of final. The midfielder tore a knee ligament in training, leaving the manager to choose between two untested teenagers."
- type: choice
  instructions: "Where on the news site should this piece run?"
  criteria: {"global": "International politics and crises", "corporate": "Deals, results and management", "sci-tech": "Science, computers and engineering", "games and matches": "Competitive sport"}
  texts:
    "global":
      - "Summit ends without migration pact. Leaders from twenty countries argued through the night but could not agree on who should receive people rescued at sea."
      - "Earthquake toll rises in Nepal. Helicopters reached remote villages on Wednesday as the government asked other nations for tents, blankets and search teams."
      - "Tycoon sworn in as premier. The former telecoms owner promised peace talks with southern separatists in his first speech to a deeply divided assembly."
    "corporate":
      - "Cloud provider's finance chief departs. The company announced the exit alongside a dividend cut and a plan to sell its headquarters to repay bondholders."
      - "Drug group to split in two. Directors bowed to activist investors and will list the consumer division separately, loading it with eight billion in debt."
      - "French insurer quits Argentina. The company sold its local unit at a loss, saying that currency controls had made it impossible to repatriate profits."
    "sci-tech":
      - "United Nations panel weighs new web addresses. Delegates heard engineers explain how domain names in non-Latin scripts could work without breaking older mail servers."
      - "Console price war hides a hardware leap. Both manufacturers' new machines use custom graphics chips and solid-state storage that nearly eliminate loading screens."
      - "Chile opens giant desert telescope. The president attended as astronomers released the first images, which show galaxies formed shortly after the universe began."
    "games and matches":
      - "Canada fight back to sink Sweden. Two power-play goals in the third period sent the defending champions into the world ice hockey final."
      - "Pitcher earns his big pay rise. A day after signing a lucrative extension, the left-hander struck out thirteen batters in a complete-game shutout."
      - "Software engineer stuns golf's elite. The amateur, playing on annual leave, holed five birdies to share the lead after the opening round."
- type: choice
  instructions: "Which emotion does the writer express?"
  criteria: {"joy": null, "sadness": null, "love": null, "anger": null, "fear": null, "surprise": null}
  texts:
    "joy":
      - "first swim of the year and i feel light and silly and ready for anything"
      - "i love a friday like this no meetings sun out feeling so cheerful i whistled on the bus"
    "sadness":
      - "everyone at the party was laughing and i just felt hollow and far away"
      - "i used to feel so loved in this house and now it is only rooms"
    "love":
      - "such a happy lazy morning and i keep feeling this tenderness whenever he hums over the dishes"
      - "she fell asleep on my arm and it went numb and i would stay like that for the rest of my life"
      - "rotten week but i feel so devoted to that old man and his terrible jokes"
    "anger":
      - "i cried after the meeting not from hurt but because how dare he put his name on my work"
      - "feeling really bitter and hostile toward whoever decided our shifts can change overnight"
    "fear":
      - "i love this cottage by day but at night every creak has me rigid under the covers"
      - "it was a lovely walk until the footsteps behind me sped up when i did"
      - "i feel shaky every time the phone rings in case it is the ward"
    "surprise":
      - "i got the job and honestly i feel more stunned than anything i had to ask her to repeat it"
      - "still feeling dazed that my quiet aunt has been racing motorbikes for twenty years"
      - "opened the door to forty people singing and my brain just stopped like how are you all here"
- type: choice
  instructions: "Name the main feeling in this diary line."
  criteria: {"happiness": "General good mood", "gratitude": "Thankful for what someone did", "pride": "Pleased with an achievement", "upset": "Hurt or unhappy", "anxiety": "Worried about what may happen"}
  texts:
    "happiness":
      - "nothing special today just toast and radio and feeling good all the way through"
      - "danced round the kitchen for no reason i think spring does this to me"
    "gratitude":
      - "worst month of my life and nadia left soup on the step every night i will never be able to repay her"
      - "so happy to be home and it is all down to the stranger who stopped and changed my tyre bless him"
      - "my old teacher did not have to write that letter but she did and i owe her everything"
    "pride":
      - "sore and soaked and nearly last but i ran every step of that race myself"
      - "great day watching her cross the stage i kept telling strangers that is my daughter"
      - "i keep going back to look at the shelves because i built those and they are dead level"
    "upset":
      - "they all went for dinner without me and i found out from the photos and it stings"
      - "said thanks for the feedback and then sat in the car and sobbed"
    "anxiety":
      - "good review from my boss so why am i rehearsing getting fired every time she says got a minute"
      - "everyone says congratulations but i lie awake thinking what if i cannot do the job"
      - "the trip should be fun yet i have checked my passport six times and my stomach will not settle"
- type: choice
  instructions: "How does the author of this post feel?"
  criteria: {"cheerful": null, "affectionate": null, "amazed": null, "sad": null, "irritated": null}
  texts:
    "cheerful":
      - "woke up before the alarm feeling bouncy and even the commute was kind of fun"
      - "amazing what a clean kitchen does i am in the best mood"
    "affectionate":
      - "he burnt the pancakes again and looked so sorry i just had to kiss his floury forehead"
      - "my brother is such a pest but when he saves me the last dumpling i want to squeeze his daft face"
      - "i feel so soft about the grey on my dogs nose come here you sweet old thing"
    "amazed":
      - "good trip overall but those glowing waves i stood there with my mouth open i had no idea water did that"
      - "i feel kind of staggered that a kid of six just played the whole piece by ear"
      - "came to the funeral expecting ten people and there were five hundred i still cannot take it in"
    "sad":
      - "beautiful weather and i cannot feel any of it i just want to stay under the blanket"
      - "set out two cups again before i remembered"
    "irritated":
      - "oh lovely another cheery reminder about the form i already sent twice"
      - "i adore my flatmate but if she taps that pen once more i am going to snap"
- type: choice
  instructions: "Label the mood of this message."
  criteria: {"upset": null, "guilt": null, "disgust": null, "anger": null, "fear": null, "happiness": null}
  texts:
    "upset":
      - "just a horrible day all round and i feel fragile and teary"
      - "he forgot my birthday and i am not even cross just crushed"
    "guilt":
      - "had a brilliant weekend and then saw three missed calls from gran i had promised to visit"
      - "i feel awful because sam got told off for the thing i broke and i said nothing"
      - "she was so nice about it which makes it worse i should never have read her messages"
    "disgust":
      - "the way he bragged so cheerfully about cheating pensioners made my stomach turn what a repulsive man"
      - "dinner was going great until i saw something wriggle in the rice i am still gagging"
      - "i feel like i need three showers after pulling that slime out of the drain"
    "anger":
      - "i am shaking they kept our whole deposit over a stain that was there when we moved in"
      - "not sorry at all she lied to my face and i am still boiling"
    "fear":
      - "everyone is having a great time on the boat and all i can think is i cannot swim please turn back"
      - "feeling sick up here the ladder keeps moving and i cannot make my hands let go"
      - "someone just tried the back door and i am alone and barely breathing"
    "happiness":
      - "ate cake for breakfast with zero regrets and life feels pretty great"
      - "i feel so content lately like the days finally fit me"
- type: choice
  instructions: "Select the emotion that best fits this entry."
  criteria: {"joy": "Delight or contentment", "love": "Tenderness, devotion or romantic longing", "surprise": "Startled by something unexpected", "sorrow": "Grief or low spirits", "anxiety": "Nervousness and dread"}
  texts:
    "joy":
      - "no surprise that we won but i feel fantastic and i am still singing"
      - "i feel so free now exams are done just lying in the grass grinning"
      - "feeling lively and hopeful and like this year is going to be a good one"
    "love":
      - "hospital chairs are miserable but holding her hand i feel like i would choose her again every time"
      - "i feel all warm and romantic just seeing his boots next to mine"
      - "we laughed all evening and somewhere in it i realised my heart is completely hers"
    "surprise":
      - "i thought i would be sad about the move but mostly i am thrown because nobody saw it coming"
      - "wait the shy guy from accounts is the singer in that band i nearly dropped my drink"
      - "feeling a bit shocked that the jar of coins came to nine hundred i guessed fifty"
    "sorrow":
      - "found the happy birthday voicemail from dad and i have felt heavy ever since"
      - "i feel unwanted and worn down and the evenings are so long"
    "anxiety":
      - "he is wonderful and that is why i keep fretting that i will say something and ruin it"
      - "results come tomorrow and i feel jittery and cannot finish a single thought"
- type: choice
  instructions: "What is this person mostly feeling?"
  criteria: {"sadness": null, "irritation": null, "guilt": null, "gratitude": null, "joy": null}
  texts:
    "sadness":
      - "nobody is to blame we just drifted apart and i feel so empty about it"
      - "i know i should count my blessings but everything is grey this week"
      - "they cut down the tree we used to climb and i had a little cry"
    "irritation":
      - "thanks so much to whoever keeps leaving one drop of milk in the carton"
      - "feeling grouchy the wifi drops every ten minutes and so does my good mood"
      - "sorry but why do people stop dead at the top of the escalator"
    "guilt":
      - "everyone thanked me for organising it and i feel like a rat because i left jo off the list on purpose"
      - "i keep seeing his little face after i shouted he only wanted to show me a drawing"
      - "enjoying the new coat less now that i told mum i could not afford to help her"
    "gratitude":
      - "cried all through the appointment and the nurse stayed past her shift that kindness meant the world"
      - "what a good day and i have not forgotten who lent me the fare to get here"
      - "i feel so appreciative of my neighbour quietly taking the bins out while i was ill"
    "joy":
      - "snow day and we went sledging till dark i feel about nine years old"
      - "cried laughing at the quiz tonight i feel wonderful"
- type: choice
  instructions: "Classify the feeling behind this status update."
  criteria: {"happy": null, "proud": null, "astonished": null, "tender": null, "scared": null, "down": null}
  texts:
    "happy":
      - "chips on the pier and nowhere to be honestly feeling terrific"
      - "my favourite show is back and i have snacks so all is well"
    "proud":
      - "nobody noticed and that is fine but i ordered the whole meal in polish after two years of studying go me"
      - "one year without a cigarette today it was miserable and i did it anyway"
      - "my voice wobbled but i stood up to the whole committee and i am walking taller"
    "astonished":
      - "nice lunch and then mum casually mentions she has a twin i am sorry a what"
      - "i feel floored the wallet i lost nine years ago just came in the post"
      - "good news i suppose but i am just blinking at the screen they said one baby and it is three"
    "tender":
      - "exhausted and covered in milk but his tiny fingers close round mine and i melt"
      - "i feel so gentle toward her when she is sad i just want to brush her hair and keep her warm"
      - "happy little evening watching grandpa doze i tucked the blanket in and kissed his head"
    "scared":
      - "smiling for the kids but the water is at the second step and still rising"
      - "the plane dropped again and i feel my heart going please just let us land"
    "down":
      - "got the award and went home to nobody and felt lower than ever"
      - "feeling dull and useless and not much like talking"
- type: choice
  instructions: "Which feeling dominates this note?"
  criteria: {"distress": "General hurt or misery", "anger": "Outrage at a wrong", "disgust": "Revulsion", "worry": "Unease about an outcome", "fondness": "Warm attachment to someone", "pleasure": "General enjoyment"}
  texts:
    "distress":
      - "i feel wrecked and i cannot stop crying everything hurts today"
      - "left the reunion early feeling small and wounded and miserable"
    "anger":
      - "so sad apparently that they had to sack us by text while taking bonuses i could scream at them"
      - "i feel insulted and the more i think about how he spoke to her the hotter i get"
    "disgust":
      - "pretty hotel shame about the toenails in the bed my skin is crawling"
      - "took a big happy gulp and the milk had lumps i can still feel them ugh"
    "worry":
      - "my darling boy has not texted since the bus and i keep refreshing the traffic news"
      - "i feel uneasy about rent if the invoice is late again i do not know what happens"
    "fondness":
      - "she tells the same story every visit and gets it wrong and i would not swap her for anyone"
      - "good to see leo again i feel such a soft spot for that big clumsy man"
      - "sad to pack up but i keep smiling at the notes from my class those sweet kids have my heart"
    "pleasure":
      - "hot bath new book rain on the window feeling absolutely splendid"
      - "that peach was perfect and so was the nap after"
- type: choice
  instructions: "Read the post and choose one emotion."
  criteria: {"happiness": null, "sadness": null, "affection": null, "amazement": null, "annoyance": null, "nervousness": null}
  texts:
    "happiness":
      - "i was nervous all week but now it is over i feel relaxed and sunny"
      - "feeling pretty fabulous today got a seat by the window and the coffee is good"
    "sadness":
      - "all those sweet couples in the park and i feel like the loneliest person alive"
      - "i feel defeated another rejection and i do not even have the energy to be mad"
    "affection":
      - "gloomy day but the cat has tucked her head under my chin and oh i treasure this creature"
      - "i feel so caring about my little sister lately i keep slipping treats into her bag just because"
      - "we had a fun day but my favourite bit was just leaning on him at the bus stop my lovely person"
    "amazement":
      - "i feel awestruck that the light i saw tonight left that galaxy before there were people"
      - "enjoyed the show but how did my card get inside a sealed lemon i am baffled and blown away"
      - "the fire took the whole shed and yet the seedlings came up i just stare at them in wonder"
    "annoyance":
      - "trying to have a nice quiet sunday and next door has found the leaf blower again"
      - "i feel so cranky when people reply all just to say noted"
    "nervousness":
      - "first date in an hour and my palms are wet and i have changed shirts three times"
      - "i feel hesitant and fluttery about the speech what if my mind goes blank"
- type: choice
  instructions: "Identify the emotional tone of this journal sentence."
  criteria: {"glad": "In good spirits", "unhappy": "In low spirits", "loving": "Feeling close to and caring for someone", "startled": "Caught off guard", "ashamed": "Blaming oneself", "furious": "Very angry"}
  texts:
    "glad":
      - "the market was open and the strawberries were cheap and i feel really pleased with today"
      - "i feel energetic again and it is so nice to want to go outside"
    "unhappy":
      - "i feel gloomy and left behind while everybody else gets on with their lovely lives"
      - "the holiday is over and the flat is cold and my heart has sunk"
    "loving":
      - "even when we are broke and tired i look at maya and feel i could not cherish anyone more"
      - "thirty happy years and i still warm his side of the bed because he is my whole world"
    "startled":
      - "nice quiet shift until the mannequin turned out to be a customer and said hello i actually yelped"
      - "was happily reading when the toast popped and i jumped a foot then laughed"
      - "i feel taken aback he apologised out of nowhere and i just stood there holding the kettle"
    "ashamed":
      - "everyone laughed at my joke about her accent and i have not been able to face the mirror since"
      - "i feel rotten accepting the praise when i copied half of it"
    "furious":
      - "the person i loved emptied our savings and i want to smash every plate we own"
      - "i feel livid they left my mother on a trolley all night and then shrugged"
- type: choice
  instructions: "What emotion comes through most strongly here?"
  criteria: {"joy": null, "upset": null, "love": null, "surprise": null, "fear": null, "pride": null, "gratitude": null}
  texts:
    "joy":
      - "festival tomorrow and i feel giddy and glad about absolutely everything"
      - "windows down music up i have not felt this carefree in ages"
    "upset":
      - "i feel bruised by what she said and i keep welling up at my desk"
      - "the cake collapsed and nobody came and i feel wretched"
    "love":
      - "i feel such longing for him even on good days i sleep in his jumper to have him near"
      - "she is grumpy and full of cold and somehow i adore her more than ever"
    "surprise":
      - "i should feel delighted and maybe i will but right now it is just what me they picked me"
      - "braced for bad news and the bill said they owe me i read it four times going huh"
      - "cheerful little wedding invite arrives and it is the two colleagues who never even speak wait since when"
    "fear":
      - "they say he is a friendly dog but he growled and i froze against the fence"
      - "i feel terrified of going under tomorrow however kind the surgeon is"
    "pride":
      - "they said i would never finish school and here is my name on the certificate i earned that"
      - "good shift today my trainee handled the rush alone and i thought yes i taught her that"
    "gratitude":
      - "i feel so indebted to omar for driving four hours when i had nobody else to ask"
      - "lovely to be back on my feet and i cannot thank those physios enough"
- type: choice
  instructions: "Which support queue should receive this ticket?"
  criteria: {"billing": null, "account access": null, "bug report": null, "feature request": null, "other": null}
  texts:
    "billing":
      - "I can log in fine now, but you charged me for the month my account was suspended."
      - "There must be an error somewhere: we have eight seats and the invoice lists eleven."
      - "Could you reissue last quarter's receipts with our tax number on them?"
    "account access":
      - "I need to pay an invoice today, but the verification code goes to a phone I no longer own."
      - "Our only administrator left and nobody else has credentials for the workspace."
      - "The password reset email goes to my old address, so I cannot sign in."
    "bug report":
      - "Opening the billing tab throws a null reference exception in every browser since the update."
      - "It would be nice if CSV export stopped dropping the last row. It worked in the previous release."
      - "After I sign in, the dashboard renders each chart twice."
    "feature request":
      - "My problem is that there is no way to schedule reports. Could you add one?"
      - "Please consider supporting hardware security keys in a future version."
    "other":
      - "I am writing a thesis on subscription software. Would someone agree to an interview?"
      - "One of your staff left a scarf at our conference booth."
- type: choice
  instructions: "What does the bank customer need?"
  criteria: {"unauthorised payment": "A transaction the customer did not make", "merchant dispute": "A problem with a purchase the customer made", "lost card": "The card is missing", "declined card": "The card is refused", "general enquiry": "Any other question"}
  texts:
    "unauthorised payment":
      - "My card is here in my wallet, yet there are three purchases from a city I have never visited."
      - "Just a quick question: what is this 89.00 to a betting site? Nobody here has ever used one."
      - "I want to dispute a cash withdrawal made at 3 am while I was asleep."
    "merchant dispute":
      - "This is daylight robbery. I paid for a sofa in May and the shop will neither deliver nor refund."
      - "I did eat at that restaurant, but they charged 140 instead of 40."
      - "The hotel promised to return my deposit six weeks ago and has stopped answering."
    "lost card":
      - "Please do not decline my direct debits, but block the card: it fell out of my pocket at the fair."
      - "I could not pay at the till because my card was not in my bag. I have searched everywhere."
      - "No strange transactions so far, but I think I left my debit card on the train."
    "declined card":
      - "I have lost count of how often the terminal has rejected my card today, with money in the account."
      - "It really is me trying to buy these flights. Why does the payment keep being refused?"
    "general enquiry":
      - "Does the branch on the high street accept bags of coins on Saturdays?"
      - "My card works fine. I only wondered whether you offer accounts for children."
- type: choice
  instructions: "Route this referral to a specialty."
  criteria: {"general medicine": null, "cardiology": null, "neurology": null, "gastroenterology": null, "dermatology": null, "orthopaedics": null}
  texts:
    "general medicine":
      - "Three months of fatigue, low-grade fever and weight loss, with no localising signs. Please assess."
      - "Several stable chronic conditions and fourteen medicines; feels generally unwell and needs an overall review."
    "cardiology":
      - "Two blackouts first thought to be seizures. Ambulatory ECG shows six-second pauses."
      - "Reports indigestion only when climbing hills, relieved by rest; ST depression on exercise testing."
    "neurology":
      - "Recurrent vomiting with a normal endoscopy; each episode follows visual aura and a severe one-sided headache."
      - "Keeps dropping cups. Hand joints and radiographs are normal, but there is wasting with fasciculation and brisk reflexes."
      - "Has a coronary stent, stable. Now referred for a resting tremor and shuffling gait."
    "gastroenterology":
      - "Burning chest pain at night with normal cardiac tests; solid food now sticks on swallowing."
      - "Tired and anaemic, with six weeks of bloody diarrhoea and raised faecal calprotectin."
    "dermatology":
      - "At follow-up for a knee replacement, an irregular, darkening mole was noted on the calf."
      - "Itchy, scaly plaques on both elbows have not responded to topical steroids."
    "orthopaedics":
      - "Slipped on ice without losing consciousness. Displaced wrist fracture, skin intact."
      - "Diabetic patient whose walking is limited by groin pain; radiograph shows advanced hip osteoarthritis."
- type: choice
  instructions: "Which body region is to be imaged?"
  criteria: {"head": null, "chest": null, "abdomen": null, "spine": null, "limb": null}
  texts:
    "head":
      - "Sudden weakness of the right arm and leg with slurred speech. Urgent CT to exclude haemorrhage."
      - "Known lung cancer, now with morning vomiting and a first seizure. MRI for cerebral metastases."
      - "Persistent one-sided hearing loss; please image the internal auditory canals."
    "chest":
      - "Five days after hip surgery, breathless with low oxygen saturation. Exclude pulmonary embolism."
      - "Upper back pain, fever and productive cough. Radiograph to look for consolidation."
      - "Confirm the pacemaker lead position and exclude pneumothorax."
    "abdomen":
      - "Pain in the right shoulder tip after fatty meals. Ultrasound for gallstones, please."
      - "Struck over the lower ribs; lungs already cleared. Now hypotensive, query splenic laceration."
      - "Back pain with haematuria. CT to look for a renal calculus."
    "spine":
      - "Band-like pain around the chest with new leg weakness. MRI to exclude thoracic cord compression."
      - "Shooting pain down the left leg with foot drop. MRI for suspected disc prolapse."
      - "Hit forehead when diving; brain CT normal. Tingling in both hands, so assess the cervical vertebrae."
    "limb":
      - "Swollen calf after a long flight, no chest symptoms. Doppler for deep vein thrombosis."
      - "Fell on an outstretched hand; query fracture of the radial head."
- type: choice
  instructions: "On which forum board does this thread belong?"
  criteria: {"general chat": "Anything without its own board", "troubleshooting": "Fixing a faulty bicycle", "buying advice": "Choosing what to purchase", "classifieds": "Offers to sell or swap", "routes": "Where to ride"}
  texts:
    "general chat":
      - "Does anyone else give their bike a name, or is my family right to be concerned?"
      - "Hello all, back on the forum after two years. What have you been listening to lately?"
    "troubleshooting":
      - "Bought it last week and it already skips in third gear. What should I adjust?"
      - "Gorgeous ride along the coast, except the rear brake lever now pulls to the bar. Any ideas?"
      - "Before I give up and sell this thing, how do I stop the crank creaking?"
    "buying advice":
      - "My old frame cracked and I am not repairing it. Steel or aluminium for the replacement?"
      - "Someone nearby is selling a used tourer for 400. Is it worth it, or should I get a new one?"
      - "Which panniers would you spend your money on for a wet commute?"
    "classifieds":
      - "Need better lights for winter? I have a barely used pair, yours for 25 posted."
      - "Sad day, my knees have retired me. Medium road bike, 350, collection only."
      - "Spare wheelset, front needs truing. Will trade for a child seat."
    "routes":
      - "Just got a gravel bike and have a free Sunday. Any quiet loops north of the reservoir?"
      - "The towpath bridge is broken. How are people getting across to the east side?"
- type: choice
  instructions: "What type of email is this?"
  criteria: {"promotion": null, "newsletter": null, "receipt": null, "security alert": null, "personal": null}
  texts:
    "promotion":
      - "Hi Ana, we have missed you! Come back before Sunday and take a quarter off everything."
      - "Is your home at risk? Get our door camera at half price, this week only."
      - "Thanks for being a customer. Upgrade today and your first two months are free."
    "newsletter":
      - "This week's digest: why discounts fool us, an interview with a shopkeeper, and your letters."
      - "In this month's issue: how password theft works, a reader's workshop and five things we enjoyed reading."
      - "Dear friends, here is the allotment society's spring roundup, with plot news and meeting dates."
    "receipt":
      - "You saved 15.00 in our sale! Order 4821: two shirts, total paid 45.00."
      - "Your annual newsletter subscription was renewed. We charged 30.00 to your saved card."
      - "Hope you enjoyed the ride, Tom. Fare 11.20, tip 2.00, paid in full."
    "security alert":
      - "A new device signed in to your shopping account at 02:14. Review the session if this was not you."
      - "The recovery phone number for your account has just been changed."
    "personal":
      - "Those boots you liked are on sale, by the way. Are you still coming to Mum's on Sunday?"
      - "Got your twenty for the tickets, thanks. It was so good to catch up."
- type: choice
  instructions: "Which action is the shopper asking for?"
  criteria: {"refund": "Money back after delivery", "exchange": "A different size, colour or model", "replacement": "The same item again", "cancellation": "Stop an order before dispatch", "tracking": "Locate a parcel"}
  texts:
    "refund":
      - "You offered to send another kettle, but I would rather have the payment returned."
      - "Tracking shows that you received my return on Monday. Please credit my card."
      - "The dress came after the wedding, so it is no use. I want my money back."
    "exchange":
      - "Could you replace these trainers with the next size up?"
      - "No need for a refund. The lamp is fine, but I would like the green one instead."
      - "Can I send back the wired keyboard and get the wireless model?"
    "replacement":
      - "The teapot arrived in pieces. Please send an identical one."
      - "I do not want to cancel or change model, I just need a unit that switches on."
    "cancellation":
      - "It still says preparing after ten days. Do not bother sending it."
      - "I clicked twice and made two orders. Please stop the second before it ships."
    "tracking":
      - "I would hate to have to ask for a refund. Can you tell me where the box is now?"
      - "You dispatched my replacement last week. When will it get here?"
- type: choice
  instructions: "Select the workplace team that should handle this request."
  criteria: {"IT": null, "payroll": null, "human resources": null, "facilities": null, "general office": null}
  texts:
    "IT":
      - "The payslip portal returns a certificate error on my laptop, though it works for colleagues."
      - "Since moving desks I cannot get an IP address from the network."
      - "Our new hire starts on Monday and needs a mailbox and VPN credentials."
    "payroll":
      - "The system shows my overtime as approved, but it was missing from this month's salary."
      - "Since returning from parental leave I have had tax deducted twice."
      - "I have changed banks. Please send my wages to the new account."
    "human resources":
      - "I have no problem with my pay or equipment, but I would like to discuss the notice period in my contract."
      - "My manager keeps mocking my salary in group chat, and I want to raise a formal grievance."
      - "What is the policy on moving to a four-day contract to care for a parent?"
    "facilities":
      - "Water is dripping through the ceiling in the corridor outside the server room."
      - "The radiator in the payroll office is stuck on maximum and the window will not open."
    "general office":
      - "Is anyone collecting names for the summer picnic, or do we just turn up?"
      - "Who has the farewell card for Priya? I have not signed it yet."
      - "Could we order more envelopes and pens when convenient?"
- type: choice
  instructions: "Classify the purpose of this message to a transport operator."
  criteria: {"complaint": null, "suggestion": null, "question": null, "praise": null}
  texts:
    "complaint":
      - "Congratulations on making me late for the fourth morning running. Truly impressive."
      - "Do you think it is acceptable to drive past a wheelchair user in the rain?"
      - "The staff were polite, but two hours without heating is not what I paid for."
    "suggestion":
      - "Have you thought about showing on the platform which carriages have free seats?"
      - "I love the new trams. A hook for bags would make them even better."
      - "One idea: run the last bus ten minutes later on concert nights."
    "question":
      - "My train was cancelled, which is no trouble. Is the ticket valid on the next one?"
      - "Could you suggest which stop is nearest to the eye hospital?"
      - "I need to know whether dogs require their own ticket."
    "praise":
      - "I usually write to moan, but your conductor handled last night's breakdown superbly."
      - "How does the driver on route 12 stay so kind? She makes my morning."
      - "Please do not change a thing about the new timetable."
- type: choice
  instructions: "Which insurance department should read this message?"
  criteria: {"new claim": "Report a loss for the first time", "claim status": "Follow up an existing claim", "policy change": "Amend current cover", "quote": "Price new cover", "other": "None of these"}
  texts:
    "new claim":
      - "I only updated my policy last week, and now a branch has come through the roof. What do I do?"
      - "Last year's claim is settled. This is about a different matter: my bicycle was stolen today."
      - "The garage quoted 900 for the door I dented this morning, and I would like you to cover it."
    "claim status":
      - "A pipe burst and ruined our kitchen, as I reported in March. Has the assessor decided yet?"
      - "I sent the photographs you requested. When can I expect the settlement?"
      - "Has anything changed on my accident file since we last spoke?"
    "policy change":
      - "My son passed his test without a scratch. Please add him as a driver."
      - "We move house on the ninth, so the contents cover needs the new address."
    "quote":
      - "My current insurer handled a claim badly. What would you charge for the same car?"
      - "I am not a customer yet. Roughly how much is cover for a two-year-old spaniel?"
    "other":
      - "Would your company sponsor our school's road safety week?"
      - "I applied for the claims assistant vacancy and would like to update my CV."
