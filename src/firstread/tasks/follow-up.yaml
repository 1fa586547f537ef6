description: Nodule size, prior study and recommended follow-up, from an English or Spanish report.
questions:
  largest_nodule_mm:
    type: number
    instructions: What is the current size of the largest lung nodule?
    unit: mm
    pick: largest
    tolerance: 1
  prior_study_date:
    type: date
    instructions: What is the date of the most recent prior study that this one is compared with?
    pick: latest
  follow_up_months:
    type: duration
    instructions: After how long is follow-up imaging recommended?
    unit: months
    decimals: 1
    tolerance: 0.5
  follow_up_exam:
    type: text
    instructions: Which imaging examination is recommended?
definitions:
  largest_nodule_mm: >-
    The longest current diameter of the largest lung nodule or mass. Not an earlier size, a resolved
    or resected nodule, or one in another organ.
  prior_study_date: The date of the most recent imaging study that is used for comparison.
  follow_up_months: >-
    The interval of the imaging follow-up that is now recommended: the lower end of a range, and
    the first of a schedule. Not one that was cancelled, replaced or already done.
  follow_up_exam: The words that name the recommended imaging examination.
