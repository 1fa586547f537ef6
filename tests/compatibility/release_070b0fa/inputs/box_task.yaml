{
 "questions": {
  "red": {
   "type": "noul",
   "instructions": "Is it red?"
  },
  "colour": {
   "type": "choice",
   "instructions": "Which colour?",
   "criteria": {
    "red": null,
    "green": null,
    "blue": null
   }
  },
  "size": {
   "type": "score",
   "instructions": "How large?",
   "criteria": [
    "small",
    "wide",
    "huge"
   ]
  }
 }
}