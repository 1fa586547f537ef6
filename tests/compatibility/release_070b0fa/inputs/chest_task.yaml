questions:
  pneumothorax: {type: noul, instructions: "Is there a pneumothorax?"}
  cardiomegaly: {type: noul, instructions: "Is the heart enlarged?"}
  effusion_side:
    type: choice
    instructions: Which side has a pleural effusion?
    criteria: {left: null, right: null, neither: there is no effusion}
  edema_grade:
    type: score
    instructions: How severe is the edema?
    criteria: [none, mild, severe]
  largest_nodule_mm:
    type: number
    instructions: How large is the nodule?
    unit: mm
    pick: largest
  prior_study_date: {type: date, instructions: "When was the prior study?"}
  follow_up_months: {type: duration, instructions: "When is the follow-up?", unit: months}
  follow_up_exam: {type: text, instructions: "Which examination is recommended?"}
rules:
  large_nodule:
    conditions: [{of: largest_nodule_mm, at_least: 8}]
