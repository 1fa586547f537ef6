questions:
  size:
    type: number
    instructions: What is the current size of the largest lung nodule?
    unit: mm
    pick: largest
  months:
    type: duration
    instructions: After how long is follow-up imaging recommended?
    unit: months
definitions:
  size: The longest diameter.
rules:
  large:
    conditions: [{of: size, at_least: 6}]
