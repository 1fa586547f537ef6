# Model-written, for testing only. Keep its wording and subjects out of every other lexicon.
dates:
  months: [January, February, March, April, May, June, July, August, September, October, November, December]
  weekdays: [Monday, Tuesday, Wednesday, Thursday, Friday, Saturday, Sunday]
  formats: ["<d> <month> <y>", "<month> <d>, <y>", "<iso>"]
  processes:
    - {item: the cheese, began: went into the cave, ended: came out of the cave, verb: ripen}
    - {item: the timber, began: was stacked in the shed, ended: was taken from the shed, verb: dry}
    - {item: the mead, began: was poured into the cask, ended: was drawn from the cask, verb: ferment}
    - {item: the soap, began: was laid on the rack, ended: was lifted off the rack, verb: cure}
    - {item: the barley, began: was sown, ended: was harvested, verb: grow}
    - {item: the compost, began: was heaped up, ended: was dug out, verb: rot down}
    - {item: the leather, began: was sunk in the pit, ended: was hauled from the pit, verb: tan}
    - {item: the cabbage, began: was salted in the crock, ended: was scooped from the crock, verb: sour}
  # " / " parts sentences.
  elapsed:
    states:
      - "<item> <began> on <start> and <ended> on <end>."
      - "on <end>, <item> <ended>. / it <began> on <start>."
    questions:
      - "Did <more> than <days> days pass between those dates?"
      - "Are the two dates <more> than <days> days apart?"
  due:
    states:
      - "<item> <began> on <start>. / it takes <span> to <verb>. / today is <today>."
      - "today is <today>. / <item> needs <span> to <verb>, and <began> on <start>."
    questions: ["Has <item> had long enough?", "Has enough time gone by for <item> to <verb>?"]
  weekday:
    states:
      - "<item> <began> on <first>, <start>. / it <ended> on <end>."
      - "<start> was a <first>, and <item> <began> that day. / it <ended> <days> days later."
    questions: ["Was it a <asked> when <item> <ended>?", "Did the later event fall on a <asked>?"]
  race:
    states:
      - "the first batch of <item> <began> on <start> and takes <days> days to <verb>. / the second <began> on <later_start> and takes <later_days> days."
    questions:
      - "Will the <asked> batch be ready before the <other>?"
      - "Does the <asked> batch finish earlier than the <other>?"

multi_hop:
  fact: ["<name> <has>."]
  link: ["{Every|Any|Each} <kind> that <has> <then>."]
  allow: ["{Every|Any} <kind> that <has> may <action>."]
  forbid: ["No <kind> that <has> may <action>.", "Any <kind> that <has> must never <action>."]
  exception: ["One exception overrides all that: any <kind> that <has> <then>."]
  question: ["May <name> <action>?", "Do these regulations let <name> <action>?"]
  domains:
    - kind: hive
      names: [Hive Alder, Hive Birch, Hive Cedar, Hive Rowan]
      action: be moved
      exception: [is swarming, is calm]
      layers:
        - [stands in the orchard, stands in the meadow, stands on the heath]
        - [has a tin roof, has a straw roof, has a slate roof]
        - [is tended by Odile, is tended by Wendell, is tended by Ysolde]
        - [is fed syrup, is fed fondant]
    - kind: barge
      names: [Heron, Otter, Curlew, Pike]
      action: enter the tunnel
      exception: [is leaking, is watertight]
      layers:
        - [hauls coal, hauls gravel, hauls grain]
        - [moors at Eastwharf, moors at Millquay, moors at Longreach]
        - [flies a striped pennant, flies a dotted pennant]
        - [sails at dawn, sails at dusk]
    - kind: telescope
      names: [Argus, Lynx, Vega, Orion]
      action: track the comet
      exception: [is frosted, is frost-free]
      layers:
        - [sits in the north dome, sits in the south dome, sits in the west dome]
        - [has a brass mount, has a steel mount]
        - [is run by Ingrid, is run by Tobias, is run by Marisol]
        - [records on film, records on plates]
    - kind: relic
      names: [Relic K, Relic M, Relic R, Relic T]
      action: leave the vault
      exception: [is crumbling, is intact]
      layers:
        - [comes from the tomb, comes from the well, comes from the temple]
        - [lies in an oak chest, lies in a lead chest, lies in a wicker chest]
        - [bears a round seal, bears a square seal]
        - [belongs to the abbey, belongs to the crown]
    - kind: falcon
      names: [Juno, Sable, Talon, Wisp]
      action: hunt
      exception: [is moulting, is fully feathered]
      layers:
        - [hatched on the cliff, hatched in the tower, hatched in the barn]
        - [wears a silver bell, wears a copper bell]
        - [roosts in the loft, roosts in the mews]
        - [eats quail, eats hare, eats pigeon]
    - kind: puppet
      names: [Pierrot, Gretel, Punch, Columbine]
      action: go on stage
      exception: [is tangled, is untangled]
      layers:
        - [is carved from lime, is carved from pine, is carved from walnut]
        - [hangs on the upper hook, hangs on the lower hook]
        - [wears velvet, wears linen, wears satin]
        - [is voiced by Anselm, is voiced by Beatrix]

paraphrase:
  states: ["A: <first>.\nB: <second>.", "First sentence: <first>.\nSecond sentence: <second>."]
  questions:
    - "Do the two sentences mean the same?"
    - "Is each sentence a paraphrase of the other?"
    - "Do both sentences say the same thing?"
  parties:
    people: [the miller, the poet, the abbot, the shepherd, the duchess, the weaver, the blacksmith, the minstrel]
    places: [the lighthouse, the quarry, the chapel, the windmill, the fortress, the vineyard, the granary]
    events: [the flood, the coronation, the eclipse, the siege, the famine, the wedding feast]
  # Half of each relation's wordings name <a> first, so that order tells nothing.
  relations:
    - of: people
      wordings: [<a> sold a mule to <b>, <a> sold <b> a mule, <b> bought a mule from <a>, <b> purchased a mule from <a>]
    - of: people
      wordings: [<a> lent a lantern to <b>, <a> loaned <b> a lantern, <b> borrowed a lantern from <a>, <b> got a lantern on loan from <a>]
    - of: people
      wordings: [<a> beat <b> at chess, <a> won the chess game against <b>, <b> lost to <a> at chess, <b> was defeated by <a> at chess]
    - of: people
      wordings: [<a> taught <b> Latin, <a> gave Latin lessons to <b>, <b> was taught Latin by <a>, <b> took Latin lessons from <a>]
    - of: people
      wordings: [<a> is older than <b>, <a> was born before <b>, <b> is younger than <a>, <b> was born after <a>]
    - of: people
      wordings: [<a> frightens <b>, <a> fills <b> with fear, <b> is afraid of <a>, <b> is scared by <a>]
    - of: people
      wordings: [<a> owes <b> ten ducats, <a> is ten ducats in debt to <b>, <b> is owed ten ducats by <a>, <b> has ten ducats due from <a>]
    - of: places
      wordings: [<a> lies north of <b>, <a> is to the north of <b>, <b> lies south of <a>, <b> is to the south of <a>]
    - of: places
      wordings: [<a> stands on higher ground than <b>, <a> has a greater altitude than <b>, <b> stands on lower ground than <a>, <b> has a lesser altitude than <a>]
    - of: places
      wordings: [<a> is nearer the sea than <b>, <a> lies closer to the sea than <b>, <b> is farther from the sea than <a>, <b> is not as near the sea as <a>]
    - of: events
      wordings: [<a> came before <b>, <a> preceded <b>, <b> came after <a>, <b> happened later than <a>]
    - of: events
      wordings: [<a> lasted longer than <b>, <a> took more time than <b>, <b> was briefer than <a>, <b> did not last as long as <a>]
  subjects:
    - {one: monk, many: monks, did: fasted, do: fast}
    - {one: sailor, many: sailors, did: mutinied, do: mutiny}
    - {one: knight, many: knights, did: knelt, do: kneel}
    - {one: pilgrim, many: pilgrims, did: prayed, do: pray}
    - {one: goose, many: geese, did: migrated, do: migrate}
    - {one: tulip, many: tulips, did: bloomed, do: bloom}
    - {one: volcano, many: volcanoes, did: erupted, do: erupt}
    - {one: peasant, many: peasants, did: rebelled, do: rebel}
  # Two meanings, each in as many wordings.
  contrasts:
    - - [not every <one> <did>, at least one <one> did not <do>, it is untrue that all the <many> <did>]
      - [not one <one> <did>, every <one> failed to <do>, it is untrue that any of the <many> <did>]
    - - [every <one> <did>, no <one> failed to <do>, there was no <one> that did not <do>]
      - [at least one <one> <did>, not every <one> failed to <do>, it is untrue that no <one> <did>]
    - - [only the young <many> <did>, every <one> that <did> was young, no <many> <did> except young ones]
      - [all the young <many> <did>, every <one> that was young <did>, no young <one> failed to <do>]
    - - [more than half the <many> <did>, a majority of the <many> <did>, fewer than half the <many> failed to <do>]
      - [fewer than half the <many> <did>, a minority of the <many> <did>, more than half the <many> failed to <do>]
    - - [the <one> <did> despite the storm, "although there was a storm, the <one> <did>", "there was a storm, yet the <one> <did> anyway"]
      - [the <one> <did> because of the storm, "since there was a storm, the <one> <did>", the storm caused the <one> to <do>]
    - - [the <one> almost <did>, the <one> came close but did not <do>, "the <one> very nearly <did>"]
      - [the <one> barely <did>, "the <one> did <do>, but only just", the <one> only just <did>]
