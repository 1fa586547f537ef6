format: 1
scenarios:
  contrast_scan:
    subjects: [a chest request, a liver request, a knee request]
    facts:
      consent: {true: the form is signed, false: the form is not signed}
      allergy: {true: the patient is allergic, false: the patient is not allergic}
      fasted: {true: the patient has fasted, false: the patient has not fasted}
    rule: {all: [consent, {any: [{not: allergy}, {at_least: 2, of: [consent, fasted, allergy]}]}]}
    outcome: {true: the scan goes ahead, false: the scan is postponed}
    question: Does the scan go ahead?
