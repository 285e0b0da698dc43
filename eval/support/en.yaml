# A model-written help desk of an invented shop. The last two posts of each topic are kept for test.
greetings: ["", "", "", "Hi, ", "Hello. ", "Good morning, ", "Hey there, ", "Sorry to bother you, but ", "Hi, this is <name>. "]
endings: ["", "", "", " Thanks.", " Please help.", " My e-mail is <email>.", " You can call me on <phone>.", " I bought 2 items on <date>.", " It's urgent!"]
asks_for_number: ["Could you give me the order number?", "I can check that. What is your order number?"]
gives_number: ["It's <order>.", "<order>", "Sure, the number is <order>.", "Order <order>, placed on <date>."]
follow_up: ["Any news?", "So what happens now?", "Can you confirm that, please?"]
holding: ["Thank you. One moment while I look it up.", "Thanks, I am opening it now."]
order_topics:
  - posts: ["where is my order <order>?", "order <order> still hasn't arrived.", "can you track order <order> for me?", "I've been waiting a week for <order>.", "any update on the delivery of #<order>?", "my parcel is late, the order number is <order>.", "has <order> been shipped yet?", "nothing has arrived for order <order>, where is it?"]
    vague: ["where is my parcel?", "my order is late."]
    replies:
      - "Order <order> is on its way and should arrive within 3 working days."
      - "I'm sorry for the wait. Order <order> has left our warehouse. The tracking number is <tracking>."
      - "I'm sorry that order <order> is taking so long. It has left our warehouse and is now with the carrier, who usually delivers within 3 working days. You can follow it at https://shop.example/help/track/help/new at any time. If it has not arrived by the end of the week, call us on 0800 100 200 and we will send it again at no cost to you, or give you your money back."
  - posts: ["please cancel order <order>.", "I want to cancel <order>.", "I ordered by mistake, can you stop order <order>?", "is it too late to cancel #<order>?", "cancel my order please, number <order>.", "I no longer need order <order>.", "could you cancel <order> before it ships?", "I changed my mind, cancel order <order>."]
    vague: ["I want to cancel my order.", "can I still cancel?"]
    replies:
      - "I have cancelled order <order>. Your money will be back within 5 working days."
      - "Hi <name>, order <order> is now cancelled."
      - "Order <order> is now cancelled, and nothing will be sent to you. Your money goes back to the card that you paid with, which takes up to 5 working days. If you paid with a gift card, the money goes back to the gift card at once. You will get an e-mail that confirms this, and if you do not get it today, please write to help@shop.example."
  - posts: ["I was charged <amount> twice for order <order>.", "order <order> shows an extra charge of <amount>.", "why did you take <amount> again for <order>?", "please refund the <amount> on order <order>.", "there is a wrong charge of <amount> on #<order>.", "I want my <amount> back for order <order>.", "you charged me <amount> too much on <order>.", "order <order> needs a refund of <amount>."]
    replies:
      - "I have refunded <amount> for order <order>."
      - "Sorry about that. The <amount> on order <order> will be back on your card within 5 working days."
  - posts: ["the item in order <order> arrived broken.", "order <order> is damaged.", "I opened <order> and it's cracked.", "the box for #<order> was crushed and the item is broken.", "my order <order> doesn't work.", "I got a faulty item, order number <order>.", "what came in order <order> is broken and useless.", "<order> arrived damaged, what now?"]
    vague: ["my item arrived broken.", "the thing I bought is faulty."]
    replies:
      - "I'm sorry about that. I have sent a replacement for order <order>."
      - "I'm very sorry that order <order> reached you like that. Please send a photo of the item and a photo of the box to help@shop.example, so that we can tell the carrier. You do not need to send the item back. As soon as we have the photos we will send you a new one, and it should be with you within 3 working days, at no cost to you."
  - posts: ["please send order <order> to <address> instead.", "can <order> go to <address>?", "I've moved. Deliver order <order> to <address>.", "change the address of #<order> to <address>.", "wrong address on order <order>, it should be <address>.", "the new address for <order> is <address>.", "could you redirect order <order> to <address>?", "order <order> must go to <address> now."]
    replies:
      - "Done. Order <order> will now go to <address>."
      - "I have changed the address of order <order> to <address>."
general_topics:
  - posts: ["how much is delivery?", "what does shipping cost?", "is delivery free?", "do you charge for postage?", "what is the delivery fee?", "how much do I pay for shipping?"]
    replies: ["Delivery is $4.99, and free on orders over $1,000.", "Standard delivery costs $4.99 and express costs $14.99."]
  - posts: ["when are you open?", "what are your opening hours?", "what time can I call?", "are you open in the evening?", "what hours do you work?", "when can I reach you?"]
    replies: ["We are open from 9:00 a.m. to 5:30 p.m. every weekday.", "Call us on 0800 100 200 between 9:00 a.m. and 5:30 p.m. on weekdays."]
  - posts: ["how do I return something?", "what is your returns policy?", "can I send an item back?", "how long do I have for a return?", "how do returns work?", "I'd like to return a gift, how?"]
    replies:
      - "You can return any item within 30 days of the day that you got it. Print a label at https://shop.example/help/returns/help/new and stick it on the box. Returns are free for members, and cost $4.99 for everyone else. When the box reaches us we check the item, and then we send the money back to the card that you paid with, which takes up to 5 working days."
  - posts: ["I forgot my password.", "I can't log in.", "how do I reset my password?", "my account is locked.", "I cannot sign in to my account.", "can you reset my password?"]
    replies: ["Hi {{first_name}}, you can reset it at https://shop.example/account/reset.", "I have unlocked your account. Your new password is <password>."]
given_names: [Imogen, Tobias, Priya, Marcus, Elena, Callum, Naomi, Derek, Yusuf, Greta, Felix, Rosalind]
name_parts: [[Quill, Wren, Thistle, Ash, Bram, Holl, Fenn, Mar, Cald, Dunn, Pell, Orm], [feather, field, wood, croft, wick, ingby, more, stow, erton, ridge, shaw, dale]]
address: "{number} {name} Road"
amount: "${amount}"
date: "{day} March"
