intents:
  hours:
    examples: [when do you open, what are your hours]
    answer: We open at nine.
  fee:
    examples: [is there a fee, what does it cost]
    answer: The fee is one coin a year.
  interest:
    examples: [why is there interest, how does interest work]
    answer: Interest runs on what is unpaid.
  send:
    examples: [send money, make a transfer]
    details:
      amount: {ask: "How much?", pattern: '\d+'}
      payee: {ask: "Who gets {amount}?", pattern: 'to ([A-Z]\w+)', any_answer: true}
    confirm: Send {amount} to {payee}?
    answer: "{payee} has got {amount}."
  shut:
    examples: [shut my account, I am leaving]
    details:
      reason: Why is that?
    confirm: true
    answer: It is shut.
  complain:
    examples: [I want to complain, this is a complaint]
    answer: We are sorry.
    hand_over: true
