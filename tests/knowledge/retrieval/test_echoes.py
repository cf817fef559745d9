"""A stored value is hinted where the question names it, and not where it only shares a word."""

NAMES = ", ".join(f"('Name{letter}')" for letter in "abcdefghijklmnopqrstuvwxyz")
DATA = f"""
CREATE TABLE policies (policy_number TEXT, status TEXT, city TEXT, paid_at TEXT, start_date TEXT);
INSERT INTO policies (status, city) VALUES ('paid', 'Paris'), ('refunded', '北京市'),
    ('returned', 'Lyon'), ('已完成', 'Lyon');
CREATE TABLE refunds (id INT); CREATE TABLE orders (id INT); CREATE TABLE 保单表 (保费金额 INT);
CREATE TABLE targets (Paris INT, Lyon INT);
CREATE TABLE payments (kind TEXT); INSERT INTO payments VALUES ('refund'), ('退款');
CREATE TABLE menus (label TEXT);
INSERT INTO menus VALUES ('Total'), ('All'), ('Other'), ('Policy'), ('Policy number change'),
    ('订单'), ('订单超时'), ('保单'), ('金额'), ('全部'), ('其他'), ('IN'), ('退货原因');
CREATE TABLE order_return_reason (id INT);
CREATE TABLE 客户档案 (客户名称 TEXT); INSERT INTO 客户档案 VALUES ('客户甲'), ('客户乙');
CREATE TABLE people (surname TEXT); INSERT INTO people VALUES {NAMES}, ('Date'), ('Start')
"""
CASES = {
    "What is the total of all other policies?": [],
    "Total premium by Policy Number": [],
    "Which date did each begin in?": [],
    "How many refunds were there?": [],
    "全部订单有多少？": [],
    "退货原因有哪些": [],
    "其他保单的保费金额": [],
    "哪些客户在用": [],
    "客户甲在用吗": ["客户甲"],
    "How many paid orders in paris?": ["Paris", "paid"],
    "Which were refunded or returned?": ["refunded", "returned"],
    "北京已完成的订单": ["已完成", "北京市"],
    "Sum the refund payments": ["refund"],
    "Count those of kind refund": ["refund"],
    "退款付款有几笔": ["退款"],
    "Which are under 'policy', Other or IN?": ["Policy", "Other", "IN"],
    "标签为其他的有几个": ["其他"],
    "When was Ms Date born?": ["Date"],
}


async def test_only_values_that_are_named_are_hinted(make_database, known):
    schema = await known(make_database(DATA))
    hinted = {asked: [each.value for each in schema.values_named_in(asked, 12)] for asked in CASES}
    assert hinted == CASES
