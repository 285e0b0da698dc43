# A model-written help desk of an invented shop. The last two posts of each topic are kept for test.
greetings: ["", "", "", "你好，", "在吗？", "客服你好，", "麻烦问一下，", "我叫<name>，"]
endings: ["", "", "", "谢谢。", "麻烦快点。", "我的邮箱是<email>。", "我的电话是<phone>。", "我<date>买了2件。"]
asks_for_number: ["请问您的订单号是多少？", "我帮您查一下，请提供订单号。"]
gives_number: ["订单号是<order>。", "<order>", "好的，<order>。", "<date>下的单，单号<order>。"]
follow_up: ["有结果了吗？", "那现在怎么办？", "能确认一下吗？"]
holding: ["好的，请稍等，我查一下。", "收到，正在为您查询。"]
order_topics:
  - posts: ["订单<order>到哪了？", "<order>怎么还没到？", "帮我查下订单<order>的物流。", "我等了一周了，单号<order>。", "订单<order>发货了吗？", "快递太慢了，订单号<order>。", "<order>这单什么时候能到？", "订单<order>一直没收到货。"]
    vague: ["我的快递到哪了？", "怎么还没发货？"]
    replies:
      - "订单<order>已经发出，预计3个工作日内送达。"
      - "让您久等了，订单<order>已经出库。快递单号是<tracking>。"
      - "非常抱歉让您久等了，订单<order>已经从仓库发出，现在正在运输途中，快递一般会在3个工作日内送达。您可以随时打开 https://shop.example/help/track/help/new 查看最新的物流信息。如果到这个周末还没有收到，请拨打400-820-8820联系我们，我们会免费为您重新发货，或者为您办理全额退款。"
  - posts: ["请取消订单<order>。", "<order>我不想要了。", "我拍错了，订单<order>能取消吗？", "帮我把<order>取消掉。", "现在取消还来得及吗？单号<order>。", "订单<order>不用发了。", "趁还没发货，取消<order>吧。", "我改主意了，订单<order>取消。"]
    vague: ["我想取消订单。", "还能取消吗？"]
    replies:
      - "订单<order>已为您取消，款项会在5个工作日内退回。"
      - "<name>您好，订单<order>已经取消。"
      - "订单<order>已经为您取消，我们不会再给您发货。款项会退回到您付款时使用的银行卡，最多需要5个工作日。如果您是用礼品卡付款的，款项会马上退回到礼品卡里。稍后您会收到一封确认邮件，如果今天之内没有收到，请发邮件到help@shop.example，我们会尽快为您处理。"
  - posts: ["订单<order>多扣了<amount>。", "<order>为什么又扣了<amount>？", "请把订单<order>的<amount>退给我。", "单号<order>，重复扣款<amount>。", "有一笔<amount>扣错了，订单<order>。", "我要退<amount>，订单号<order>。", "你们在<order>上多收了<amount>。", "订单<order>需要退款<amount>。"]
    replies: ["订单<order>的<amount>已为您退回。", "很抱歉，订单<order>多收的<amount>会在5个工作日内退回。"]
  - posts: ["订单<order>的东西是坏的。", "<order>收到就碎了。", "包装压坏了，单号<order>。", "订单<order>的商品不能用。", "收到的货有质量问题，订单号<order>。", "<order>这单破损了。", "订单<order>里的东西摔坏了。", "<order>到货是坏的，怎么办？"]
    vague: ["收到的东西是坏的。", "商品有质量问题。"]
    replies:
      - "非常抱歉，已为订单<order>安排补发。"
      - "非常抱歉订单<order>给您带来了不好的体验。请您拍一张商品的照片和一张包装的照片，发到help@shop.example，方便我们向快递公司反馈。坏掉的商品不需要寄回来。我们收到照片以后会马上给您补发一件新的，一般会在3个工作日内送达，所有的费用都由我们来承担，请您放心。"
  - posts: ["订单<order>请改寄到<address>。", "<order>能送到<address>吗？", "我搬家了，订单<order>送到<address>。", "把<order>的地址改成<address>。", "订单<order>地址错了，应该是<address>。", "单号<order>，新地址是<address>。", "麻烦把订单<order>转寄到<address>。", "<order>要改送到<address>。"]
    replies: ["好的，订单<order>会送到<address>。", "订单<order>的地址已改为<address>。"]
general_topics:
  - posts: ["运费多少钱？", "包邮吗？", "快递费怎么算？", "要收邮费吗？", "运费是多少？", "买多少可以包邮？"]
    replies: ["运费8.8元，满1,000元包邮。", "普通快递8.8元，加急18.8元。"]
  - posts: ["你们几点上班？", "营业时间是什么？", "什么时候可以打电话？", "晚上有人吗？", "客服几点下班？", "什么时间能联系你们？"]
    replies: ["我们的工作时间是9:00到17:30。", "请在9:00到17:30之间拨打400-820-8820。"]
  - posts: ["怎么退货？", "退货政策是什么？", "东西可以退吗？", "多久之内能退货？", "退货流程是怎样的？", "我想退个礼物，怎么弄？"]
    replies:
      - "所有商品都可以在收到以后的30天内退货。请先打开 https://shop.example/help/returns/help/new 打印退货单，然后把退货单贴在包装上。会员退货是免费的，其他顾客需要支付8.8元运费。我们收到包裹以后会先检查商品，然后把款项退回到您付款时使用的银行卡，最多需要5个工作日。"
  - posts: ["我忘记密码了。", "登录不上去。", "怎么重置密码？", "账号被锁了。", "我进不了自己的账号。", "能帮我重置密码吗？"]
    replies: ["{{昵称}}您好，请打开 https://shop.example/account/reset 重置密码。", "账号已解锁。您的新密码是<password>。"]
given_names: [""]
name_parts: [[王, 李, 陈, 赵, 周, 黄, 林, 欧阳, 郑, 何, 孙, 潘], [雨桐, 晓峰, 梓涵, 建国, 思远, 婉婷, 俊杰, 诗琪, 志鹏, 若曦, 振宇, 丽娟]]
address: "杭州市西湖区文三路{number}号"
amount: "{amount}元"
date: "3月{day}日"
