# Model-written and model-labelled. Each level has the texts that belong to it, lowest level first.
- instructions: What did the guest think of the hotel?
  levels:
    very bad:
      - Mould in the shower, a broken lock and a manager who laughed at us.
      - I have slept better in a bus station, and it smelled nicer too.
      - An overpriced insult from check-in to check-out.
    bad:
      - The room was tired and the breakfast mostly cold.
      - Not the quiet retreat that the photographs promise.
      - Friendly staff cannot quite make up for the thin walls.
    neither:
      - A bed, a desk and a window onto the car park.
      - Good location, small rooms, about what the price suggests.
      - We stayed two nights on the way to a wedding.
    good:
      - Clean, comfortable and an easy walk from the station.
      - A little dated, but it has real charm.
      - Does the simple things well.
    very good:
      - Faultless, warm and the highlight of our whole year.
      - One of the loveliest places that I have ever woken up in.
      - Wonderful food and staff who think of everything.
- instructions: How does the critic judge the album?
  levels:
    strongly against:
      - Fifty joyless minutes without a single idea.
      - A cynical, tuneless mess.
      - If this is the comeback, bring back the silence.
    against:
      - The songs run out of steam long before the record does.
      - Polished, but rarely more than background music.
      - She has written far better than this.
    undecided:
      - Half of it soars and half of it plods.
      - Twelve tracks, recorded live in a barn over one weekend.
      - It is strange, and whether that is a virtue depends on the listener.
    in favour:
      - A modest, likeable set of songs.
      - Despite some filler, it rewards a second listen.
      - The band sounds relaxed and sure of itself.
    strongly in favour:
      - A dazzling, heartbreaking masterpiece.
      - Bold, funny and gorgeously sung from start to finish.
      - Easily the record of the year.
- instructions: How severe is the damage to the car?
  levels:
    none: [The car came through without a mark., I checked every panel and found nothing.]
    cosmetic: [There is a light scratch on the rear door., The paint on the mirror is scuffed.]
    moderate: [The bumper is cracked and a headlamp is out but it drives., One door is dented and needs replacing.]
    severe: [The front axle is bent so it was towed for a long repair., The radiator and suspension are crushed and it will not start.]
    total loss: [It burned down to the frame., The insurer wrote it off as scrap.]
- instructions: How often does the writer exercise?
  levels:
    never: [I have not broken a sweat since school., I do no sport at all.]
    rarely: [I go for a run once or twice a year., My gym card hardly ever leaves the drawer.]
    sometimes: [I swim now and then when I feel like it., A couple of times a month I get the bike out.]
    often: [I train three or four times a week., Most weeks you will find me at the pool several times.]
    every day: [I run each morning without fail., Seven days a week I start with an hour of yoga.]
- instructions: How far does the reply agree with the proposal?
  levels:
    strongly disagree: [Absolutely not. It would ruin us., I could not be more opposed.]
    disagree: [I doubt that this is the right approach., I would rather keep things as they are.]
    no opinion: [Either way suits me., I have not formed a view yet.]
    agree: [That seems sensible., I am fine with it if the dates hold.]
    strongly agree: [Yes! This is exactly what we need., It has my wholehearted support.]
- instructions: What priority should the ticket get?
  levels:
    low: [The footer still shows last year., It would be nice to have a dark theme one day.]
    medium: [Export to PDF fails but printing works as a workaround., Search is slow for some users in the afternoon.]
    high: [Our largest customer cannot create new invoices., A third of the uploads have failed since Monday.]
    critical: [The whole site is down and nobody can pay., Customer passwords are visible on a public page.]
- instructions: How large is the pleural effusion?
  levels:
    absent: [The costophrenic angles are sharp and dry., No pleural fluid.]
    small: [Trace fluid blunts the left costophrenic angle., Minimal right pleural effusion.]
    moderate: [Fluid fills the lower third of the right hemithorax., Medium-sized left effusion with basal atelectasis.]
    large: [Fluid opacifies the whole left hemithorax and shifts the mediastinum., Massive right effusion.]
- instructions: How formal is the message?
  levels:
    casual: [lol ok see ya there, hey can u send that thing over]
    ordinary: ["Hi. Could you send me the file when you have a minute?", Thanks for the update. I will look tomorrow.]
    formal: [We hereby acknowledge receipt of your letter of the 4th., I should be grateful if the committee would consider the enclosed.]
- instructions: How frustrated is the customer?
  levels:
    calm: ["Could you tell me when my order will ship?", No rush but the link seems to be broken.]
    annoyed: [This is the second time that I have had to ask., I did expect it to be here by now.]
    furious: [This is a disgrace and you will hear from my lawyer!, NEVER again. Cancel everything NOW.]
- instructions: How likely does the forecast make rain?
  levels:
    impossible: [There is no chance of rain whatsoever.]
    very unlikely: [The chance of a shower is about five percent.]
    unlikely: [It will probably stay dry.]
    even: [Rain is a toss-up tomorrow.]
    likely: [It will probably rain.]
    very likely: [There is a ninety percent chance of rain.]
    certain: [It will definitely rain all day.]
- instructions: How many stars, out of eight, did the diner give?
  levels:
    one: [One star and that is generous.]
    two: [Two stars. The soup was cold.]
    three: [I give it three stars.]
    four: [Exactly half marks.]
    five: [A fair five stars of eight.]
    six: [Six stars. Good bread.]
    seven: [Just one star short of full marks.]
    eight: [Full marks from me.]
- instructions: Is the work finished?
  levels:
    unfinished: [We still have the roof to do., The draft lacks its last chapter.]
    finished: [We handed over the keys on Friday., All tests pass and it has shipped.]
