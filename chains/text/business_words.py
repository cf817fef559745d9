"""Chinese words of business data, with the English that schemas use for them.

The dictionary lacks them, or explains them in other words: it has 金额 as "sum of money".
"""

# One entry between semicolons: Chinese words, then English ones, the most usual first.
_ENTRIES = """
    编号 id number code no; 编码 代码 code; 序号 sequence number; 单号 流水号 number serial sn
    名称 名字 姓名 name; 全名 name; 标题 title; 描述 说明 简介 description
    备注 remark note comment; 详情 详细 明细 细节 detail item; 信息 资料 information info
    记录 record log history; 日志 log; 历史 history; 状态 status state
    类型 种类 type kind category; 分类 类别 类目 品类 category class type
    等级 级别 level grade rank; 标签 tag label; 属性 attribute property
    规格 specification spec sku; 参数 parameter param config
    配置 设置 config configuration setting; 字典 dictionary dict; 模板 template; 版本 version
    关系 关联 relation mapping link; 来源 source origin; 渠道 channel; 方式 method type way
    排序 sort order; 标志 标识 标记 flag; 内容 content; 附件 attachment; 文件 file document
    图片 image picture pic photo; 头像 avatar icon; 链接 url link; 相册 album; 规则 rule
    时间 time date; 日期 date; 年份 年度 year; 月份 月度 month; 季度 quarter; 时长 duration
    创建 新建 create; 新增 new create add; 更新 修改 update modify; 删除 delete; 开始 start begin
    结束 end; 过期 到期 expire expiry due; 生效 effective; 启用 enable; 停用 禁用 disable
    取消 cancel; 完成 complete finish; 提交 submit; 发布 publish release
    审核 audit review verify approve; 审批 approval approve; 流程 process workflow flow
    任务 task job; 定时 schedule cron; 操作 operation operate action; 统计 statistics; 用户 user
    用户名 username; 账号 帐号 账户 帐户 account; 密码 password; 昵称 nickname
    客户 顾客 customer client; 会员 member; 买家 buyer; 卖家 seller; 联系人 contact
    管理员 admin administrator; 角色 role; 权限 permission privilege; 菜单 menu; 租户 tenant
    登录 登陆 login; 注册 register registration signup; 会话 session; 访问 visit access
    浏览 view browse read; 点击 click; 收藏 favorite collect; 点赞 like; 关注 follow
    评论 comment review; 评价 review comment rating evaluation; 评分 rating score; 回复 reply
    反馈 feedback; 投诉 complaint; 工单 ticket; 消息 message; 短信 sms message
    通知 notice notification; 公告 notice announcement; 文章 article post; 话题 topic
    手机 手机号 phone mobile; 电话 phone telephone; 邮箱 邮件 email mail; 邮编 zip postcode postal
    性别 gender sex; 生日 birthday birth; 出生 birth born; 身份证 identity card
    国籍 nationality country; 地区 区域 region area district; 省份 province state
    位置 地点 location place position; 商品 product goods item sku; 产品 product; 货品 goods
    品牌 brand; 型号 model; 订单 下单 order; 购物车 cart; 店铺 门店 商店 shop store
    商家 商户 merchant seller shop; 销售 销量 sale; 销售额 营业额 sale revenue amount
    成交 deal transaction order; 购买 purchase buy order; 价格 price; 单价 售价 price
    金额 amount money; 总额 total amount; 数量 quantity count number; 折扣 discount
    优惠 discount promotion coupon; 优惠券 coupon voucher; 促销 promotion
    活动 activity event campaign promotion; 秒杀 flash seckill; 积分 point credit score
    广告 advertisement advertise ad; 推荐 recommend; 佣金 提成 commission; 订阅 subscription
    支付 付款 payment pay paid; 收款 receipt payment collection; 退款 refund; 退货 return refund
    充值 recharge topup deposit; 提现 withdrawal withdraw; 结算 settlement settle; 钱包 wallet
    发货 shipment ship delivery; 收货 receive receiver delivery; 配送 delivery
    运费 freight shipping; 物流 logistics shipment delivery; 快递 express courier delivery
    运单 waybill shipment; 库存 stock inventory; 仓库 warehouse; 入库 inbound stock receipt
    出库 outbound stock issue; 盘点 stocktake inventory; 调拨 transfer; 批次 batch lot
    物料 material item; 设备 device equipment; 采购 purchase procurement; 供应商 supplier vendor
    经销商 dealer distributor; 厂商 manufacturer; 合同 contract; 报价 quote quotation; 线索 lead
    商机 opportunity; 项目 project item program; 发票 invoice; 账单 bill statement; 凭证 voucher
    科目 subject account; 总账 ledger; 余额 balance; 交易 transaction trade
    流水 transaction flow log; 转账 transfer; 对账 reconciliation; 收入 营收 income revenue
    支出 expense expenditure; 成本 cost; 费用 fee cost expense charge; 利润 毛利 profit margin
    预算 budget; 报销 reimbursement expense; 税额 税率 tax; 应收 receivable; 应付 payable
    资产 asset; 负债 liability debt; 折旧 depreciation; 贷款 借款 loan; 还款 repayment repay
    存款 deposit; 逾期 overdue; 利率 interest rate; 本金 principal; 额度 limit quota credit
    授信 credit; 担保 guarantee; 抵押 collateral mortgage; 币种 货币 currency; 汇率 exchange rate
    手续费 fee; 网点 支行 分行 branch; 持仓 position holding; 保单 policy; 保费 premium
    理赔 claim; 风控 risk; 基金 fund; 股票 stock share; 净值 nav value
    员工 职工 雇员 employee staff; 部门 department dept; 机构 组织 organization org institution
    岗位 职位 职务 position post job title; 工资 薪资 薪水 薪酬 salary wage payroll; 奖金 bonus
    考勤 attendance; 请假 leave; 加班 overtime; 入职 hire entry; 离职 resign leave termination
    绩效 performance; 招聘 recruitment hire; 经理 主管 manager; 负责人 owner leader manager
    课程 course; 班级 class; 成绩 score grade result; 患者 病人 patient
    预约 appointment booking reservation
"""

BUSINESS_WORDS: dict[str, tuple[str, ...]] = {
    word: tuple(filter(str.isascii, entry))
    for entry in map(str.split, _ENTRIES.replace("\n", ";").split(";"))
    for word in entry
    if not word.isascii()
}

# Grammar, and the words of asking. Their dictionary senses would match names by chance.
FUNCTION_WORDS = frozenset(
    """
    的 地 得 了 着 过 是 有 在 和 与 及 或 而 但 且 并 也 都 还 就 才 又 再 不 没 未 无 非 很 最
    更 比 这 那 哪 些 个 位 条 种 只 次 每 各 其 之 所 他 她 它 们 我 你 谁 几 吗 呢 吧 啊 请 把
    被 给 让 从 到 向 对 按 以 于 为 由 用 中 里 内 上 下 前 后 时 来 去 要 会 能 可 该 此 某 等
    多 少 大 小 叫 做 出 找 查 一 二 两 三 四 五 六 七 八 九 十 百 千 万 第 什么 多少 哪些 哪个
    哪里 哪儿 哪一个 怎么 怎样 如何 是否 所有 全部 每个 各个 各自 分别 一共 总共 共有 以及 或者
    还是 并且 而且 但是 同时 没有 不是 有没有 这些 那些 这个 那个 一个 一些 他们 她们 它们 我们
    你们 其中 其他 任何 按照 根据 对于 关于 通过 来自 属于 位于 拥有 具有 包含 包括 对应 相应 相关
    已经 曾经 进行 可以 需要 请问 告诉 帮我 一下 看看 查询 查找 查看 找出 找到 列出 给出 显示 返回
    至少 至多 超过 大于 小于 多于 少于 高于 低于 等于 以上 以下 之间 之前 之后 最多 最少 不同 升序
    降序 排列
    """.split()  # noqa: SIM905
)
