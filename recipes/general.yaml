# A general decision model. `--data` names a folder of ag_news, boolq, mnli and sst5, each with a
# train.jsonl of id, state and label. Some of those sets are for non-commercial use only, and so
# are weights trained on them. The wordings are model-written.
format: 1
base: HuggingFaceTB/SmolLM2-360M-Instruct@a10cc1512eabd3dde888204e902eca88bddb4951
kind: pointer
learning_rate: 5e-4
batch_size: 8

# Each file's first 150 rows are the development part of the suite `general`.
data:
  - name: ag_news
    table: ag_news/train.jsonl
    hold_out_first: 150
    rows: 1000
    questions:
      label:
        type: choice
        instructions: Which section of the news is this article from?
        criteria: {World, Sports, Business, Sci/Tech}
    wordings:
      label:
        instructions:
          - What is the topic?
          - Classify this story.
          - What is this mainly about?
          - Where would a newspaper print it?
          - Choose the best category.
        synonyms:
          World: [
            world, international, foreign news, politics, diplomacy, nations, geopolitics,
            abroad, overseas events, war and peace, governments, current events,
            elections and conflicts, international relations, foreign policy,
            Politics and world events, world news, states and leaders, conflict,
            around the world, public life, Foreign desk, heads of state, political,
            International, crises and treaties, other countries, national and foreign, society,
            military and political
          ]
          Sports: [
            sport, sports, matches, teams and players, football and other sport, scores,
            competitions, tournaments, leagues, Sport, sporting events, on the field,
            championships, coaches and clubs, ball sports, racing and tennis, back pages,
            fixtures and results, stadium news, physical contests, sportspeople,
            Olympics and leagues, play-offs, winners and trophies, Sporting life,
            baseball or soccer, professional sport, medals
          ]
          Business: [
            business, economy, finance, money, commerce, trade, corporate news,
            stocks and shares, industry, earnings, economics, Wall Street, firms,
            banking and trade, investing, profits and prices, Finance, mergers and deals,
            the economy, financial, commercial, enterprise, jobs and retail, oil and shares,
            Money pages, boardrooms, corporations, sales and profit
          ]
          Sci/Tech: [
            technology, science, tech, science and technology, gadgets, software, innovation,
            the internet, engineering, space and software, digital, IT, electronics, discoveries,
            labs and devices, Science or tech, high tech, inventions, scientific,
            hardware and the web, Technology, new devices, space and nature,
            programmers and scientists, online life, chips and phones, STEM, technical
          ]
    derived:
      business:
        of: label
        share: 0.1
        question: {type: noul, instructions: "Is this business or technology news?"}
        answers: {World: no, Sports: no, Business: yes, Sci/Tech: yes}

  - name: boolq
    table: boolq/train.jsonl
    hold_out_first: 150
    rows: 1600
    balance: true
    repeat: 1.35
    questions:
      label:
        type: noul
        instructions: According to the passage, is the answer to the question yes?
    wordings:
      label:
        instructions:
          - Answer the question from the passage.
          - Is the answer yes?
          - Does the passage support a yes?
          - Going by the text, is what is asked true?
          - What is the answer to the question?

  - name: mnli
    table: mnli/train.jsonl
    hold_out_first: 150
    repeat: 1.5
    questions:
      label:
        type: choice
        instructions: How does the hypothesis relate to the premise?
        criteria:
          entailment: it must be true
          neutral: it may be true
          contradiction: it must be false
    wordings:
      label:
        instructions:
          - Does the premise entail the hypothesis?
          - Given the premise, what of the hypothesis?
          - Classify the pair of sentences.
          - If sentence one holds, does sentence two?
        synonyms:
          entailment: [
            entailment, follows, "true", supported, certain, implied, entailed, "yes", confirmed,
            correct, must be so, definitely, proven, established, necessarily true, agrees,
            holds, valid, right, backed up, borne out, sure, always, logically follows, verified,
            accurate, undeniable, beyond doubt, it must be true, affirmed, upheld,
            can be inferred, demonstrated, inevitable, assured, factual, corroborated, warranted,
            justified, evident, same meaning, matches, cannot be false, without question,
            has to hold, accept, shown, surely so, Implies, Agree, substantiated, deducible,
            clearly the case, a consequence, obviously, for sure, definite, in line with it,
            validated, undoubted
          ]
          neutral: [
            neutral, unknown, cannot tell, undetermined, possible, maybe, unclear, uncertain,
            open, not enough information, perhaps, unproven, not stated, could go either way,
            unresolved, ambiguous, neither, inconclusive, undecided, not mentioned,
            no way to know, unverifiable, might be, sometimes, unsure, left open, hard to say,
            plausible, insufficient evidence, it may be true, not addressed, indeterminate,
            unspecified, not known, speculative, debatable, up in the air, needs more facts,
            no evidence, independent, unconfirmed, who knows, not given, a guess, conceivable,
            Undecidable, Neither way, not clear, beyond the text, possibly, in doubt,
            not covered, remains a question, could be, not determined, optional, unanswered,
            too little to go on
          ]
          contradiction: [
            contradiction, conflicts, "false", refuted, impossible, "no", contradicted, wrong,
            incorrect, cannot be so, disproved, denied, definitely not, untrue, incompatible,
            inconsistent, never, opposite, excluded, rejected, disagrees, it must be false,
            mistaken, invalid, negated, at odds, not true, not possible, clashes, precluded,
            debunked, out of the question, no way, falsified, cannot be true, contrary,
            inaccurate, eliminated, rebutted, not the case, certainly false, reject, overturned,
            does not fit, Contradicts, Disagree, erroneous, prevented, goes against it,
            surely not, shown to be wrong, dismissed, barred, irreconcilable, a lie, discredited,
            forbidden, struck down
          ]
    derived:
      follows:
        of: label
        share: 0.3
        question: {type: noul, instructions: "Does the hypothesis follow?"}
        answers: {entailment: yes, neutral: no, contradiction: no}
      conflicts:
        of: label
        share: 0.2
        question: {type: noul, instructions: "Do they contradict each other?"}
        answers: {entailment: no, neutral: no, contradiction: yes}

  - name: sst5
    table: sst5/train.jsonl
    hold_out_first: 150
    rows: 2600
    balance: true
    questions:
      label:
        type: score
        instructions: What is the sentiment of this film review?
        criteria: [very negative, negative, neutral, positive, very positive]
    wordings:
      label:
        instructions:
          - Rate the sentiment.
          - How does the reviewer feel about it?
          - How favourable is this?
          - What opinion does the text express?
        synonyms:
          0: [
            very negative, terrible, awful, hated it, 1 star, abysmal, atrocious, horrible,
            the worst, appalling, unbearable, a disaster, strongly against, scathing, very poor,
            loathed it, dire, wretched, Very bad, rubbish, horrendous, painful, hostile,
            worthless, lowest, furious, disgusted, unwatchable
          ]
          1: [
            negative, bad, poor, disliked it, 2 stars, disappointing, below average, lacking,
            unfavourable, not good, subpar, dull, somewhat against, flawed, underwhelming,
            critical, feeble, Inferior, unimpressed, lacklustre, a letdown, low, displeased,
            thin, unsatisfying, second-rate, tiresome, shaky
          ]
          2: [
            neutral, okay, mixed, average, 3 stars, so-so, fair, ordinary, indifferent, passable,
            neither, in between, undecided, mediocre, moderate, lukewarm, Adequate, unremarkable,
            on the fence, no opinion, medium, balanced, tolerable, ambivalent, run of the mill,
            halfway, even, all right
          ]
          3: [
            positive, good, liked it, 4 stars, nice, pleasant, above average, solid, favourable,
            worthwhile, decent, somewhat in favour, entertaining, satisfying, approving,
            likeable, Recommended, fun, pleased, appealing, high, well made, agreeable, charming,
            warm, strong, engaging, commendable
          ]
          4: [
            very positive, excellent, great, loved it, 5 stars, outstanding, brilliant,
            wonderful, a masterpiece, the best, fantastic, strongly in favour, magnificent,
            glowing, amazing, adored it, Very good, exceptional, perfect, terrific, highest,
            thrilled, splendid, marvellous, first-rate, sublime, ecstatic, stunning
          ]
      liked:
        instructions: ["Is the tone favourable?", "Is this praise?"]
      disliked:
        instructions: ["Is the tone negative?", "Is this a complaint?"]
    derived:
      liked:
        of: label
        share: 0.1
        question: {type: noul, instructions: "Did the writer like it?"}
        answers: {0: no, 1: no, 3: yes, 4: yes}
      disliked:
        of: label
        share: 0.1
        question: {type: noul, instructions: "Did the writer dislike it?"}
        answers: {0: yes, 1: yes, 3: no, 4: no}

  - generate: policies
    rows: 300
    hold_out_first: 30

  - generate: none_of_the_above
    rows: 400
    hold_out_first: 40
