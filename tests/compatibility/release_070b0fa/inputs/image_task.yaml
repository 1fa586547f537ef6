images: {}
questions:
  bright: {type: noul, instructions: "Is the image bright?"}
