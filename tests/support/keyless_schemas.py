"""Invented schemas that declare no foreign key, each in its own convention, with their true joins.

A line is a table: its name, how many rows it has, and its columns. After a column's name, `*` marks
a part of the key and `>table` or `>table.column` what it refers to. `a+b>table` refers to a key of
two columns. `$` is a text of its own, `~` one of a few texts and `@` a date. Any other column holds
small numbers, so that nearly every one is contained in nearly every key.
"""

import csv
import random
import re
import sqlite3
from contextlib import closing
from typing import NamedTuple

SCHEMAS = {
    "insurance": """
        Party 6 Party_Identifier* Party_Name$ Party_Type_Code~ Begin_Date@
        Person 3 Party_Identifier*>Party First_Name$ Birth_Date@
        Party_Role 3 Party_Role_Code*$ Party_Role_Name$
        Agreement 4 Agreement_Identifier* Agreement_Name$ Product_Identifier>Product
        Agreement_Party_Role 6 Agreement_Identifier*>Agreement Party_Identifier*>Party
            Party_Role_Code>Party_Role Effective_Date@
        Product 3 Product_Identifier* Product_Description$
        Policy 4 Policy_Identifier* Agreement_Identifier>Agreement Policy_Number$ Effective_Date@
            Status_Code~ Geographic_Location_Identifier>Geographic_Location
        Geographic_Location 4 Geographic_Location_Identifier* Location_Name$ State_Code~
            Parent_Geographic_Location_Identifier>Geographic_Location
        Coverage 3 Coverage_Identifier* Coverage_Name$ Coverage_Group_Identifier
        Insurable_Object 4 Insurable_Object_Identifier* Insurable_Object_Type_Code~
        Vehicle 2 Insurable_Object_Identifier*>Insurable_Object Model_Year Make_Name$
        Policy_Coverage_Detail 6 Effective_Date@ Policy_Coverage_Detail_Identifier*
            Coverage_Identifier>Coverage Insurable_Object_Identifier>Insurable_Object
            Policy_Identifier>Policy Coverage_Part_Code~
        Policy_Limit 3 Policy_Limit_Identifier* Limit_Value Limit_Type_Code~
            Policy_Coverage_Detail_Identifier>Policy_Coverage_Detail
        Policy_Amount 8 Policy_Amount_Identifier* Policy_Identifier>Policy Effective_Date@
            Amount_Type_Code~ Policy_Amount Insurance_Type_Code~
        Premium 4 Policy_Amount_Identifier*>Policy_Amount
        Tax 2 Policy_Amount_Identifier*>Policy_Amount
        Catastrophe 3 Catastrophe_Identifier* Catastrophe_Name$ Catastrophe_Type_Code~
        Occurrence 3 Occurrence_Identifier* Occurrence_Begin_Date@
        Claim 4 Claim_Identifier* Catastrophe_Identifier>Catastrophe Company_Claim_Number$
            Insurable_Object_Identifier>Insurable_Object Occurrence_Identifier>Occurrence
            Claim_Open_Date@ Claim_Status_Code~ Adjuster_Party_Identifier>Party
        Claim_Coverage 4 Claim_Identifier*>Claim Effective_Date@
            Policy_Coverage_Detail_Identifier*>Policy_Coverage_Detail
        Claim_Party_Role 5 Claim_Identifier*>Claim Party_Identifier*>Party
            Party_Role_Code>Party_Role
        Claim_Amount 8 Claim_Amount_Identifier* Claim_Identifier>Claim Claim_Offer_Identifier
            Amount_Type_Code~ Event_Date@ Claim_Amount Insurance_Type_Code~
        Loss_Payment 2 Claim_Amount_Identifier*>Claim_Amount
        Loss_Reserve 2 Claim_Amount_Identifier*>Claim_Amount
        Expense_Payment 2 Claim_Amount_Identifier*>Claim_Amount
        Expense_Reserve 2 Claim_Amount_Identifier*>Claim_Amount
        Assessment 3 Assessment_Identifier* Begin_Date@ Assessment_Description$
        Assessment_Result 4 Assessment_Result_Identifier* Assessment_Identifier>Assessment
        Underwriting_Assessment 2 Assessment_Result_Identifier*>Assessment_Result
    """,
    "prefixed columns": """
        region 3 r_regionkey* r_name$ r_comment$
        nation 5 n_nationkey* n_name$ n_regionkey>region n_comment$
        supplier 4 s_suppkey* s_name$ s_nationkey>nation s_acctbal
        customer 6 c_custkey* c_name$ c_nationkey>nation c_mktsegment~
        part 6 p_partkey* p_name$ p_size p_type~
        partsupp 10 ps_partkey*>part ps_suppkey*>supplier ps_availqty
        orders 9 o_orderkey* o_custkey>customer o_orderstatus~ o_orderdate@ o_shippriority
        lineitem 30 l_orderkey*>orders l_partkey+l_suppkey>partsupp l_linenumber* l_quantity
    """,
    "abbreviations": """
        DEPARTMENT 4 DEPT_NBR* DEPT_NM$ FLOOR_NBR
        EMPLOYEE 9 EMP_NBR* EMP_NM$ DEPT_NBR>DEPARTMENT MGR_EMP_NBR>EMPLOYEE GRADE_NBR
        CUSTOMER 6 CUST_NBR* CUST_NM$ SALES_EMP_NBR>EMPLOYEE ORDER_CNT
        ORDER_HEADER 8 ORDER_NBR* CUST_NBR>CUSTOMER ORDER_DT@
        ORDER_LINE 20 ORDER_NBR*>ORDER_HEADER LINE_NBR* ITEM_NBR>ITEM QTY
        ITEM 5 ITEM_NBR* ITEM_NM$ QTY
        SHIPMENT 14 SHIPMENT_NBR* ORDER_NBR+LINE_NBR>ORDER_LINE QTY
    """,
    "other words for references": """
        authors 5 id* name$ book_count
        publishers 3 id* name$ book_count
        books 9 id* title$ author_ptr>authors publisher_ptr>publishers page_count
        members 6 id* name$ loan_limit
        loans 12 id* book_ptr>books member_ptr>members book_condition days
    """,
    "german": """
        Kunden 6 Kundenkennung* Name$ Ort~
        Artikel 5 Artikelkennung* Bezeichnung$ Menge
        Auftrag 8 Auftragskennung* Kundenkennung>Kunden Datum@
        Position 15 Auftragskennung*>Auftrag Artikelkennung*>Artikel Menge
        Lager 3 Kennung* Name$
        Bestand 7 Lager_Kennung*>Lager Artikelkennung*>Artikel Menge
    """,
    "chinese": """
        客户 6 客户标识* 客户名称$ 等级
        商品 5 商品编码*$ 商品名称$ 数量
        销售订单 9 单号*$ 客户标识>客户 下单日期@ 状态~
        订单明细 20 序号* 单号>销售订单 商品编码>商品 数量
        收款记录 7 流水号*$ 单号>销售订单 金额
        退款记录 4 序号* 原流水号>收款记录 金额
        仓库 3 仓库标识* 名称$
        调拨 8 序号* 调出仓库标识>仓库 调入仓库标识>仓库 商品编码>商品 数量
    """,
    "no suffix": """
        products 8 sku*$ title$ colour~ weight
        shops 4 shop* city~ size
        sales 30 receipt* sku>products shop>shops quantity weight
        returns 6 row* receipt>sales quantity
        staff 7 row* name$ shop>shops size
    """,
    "key word first": """
        clientes 6 cod_cliente* nombre$ edad
        productos 5 cod_producto* nombre$ precio
        pedidos 9 cod_pedido* cod_cliente>clientes fecha@
        lineas 20 cod_pedido*>pedidos cod_producto*>productos cantidad
        envios 5 cod_envio* cod_pedido>pedidos cod_cliente_destino>clientes
    """,
    "star": """
        dim_customer 6 customer_sk* customer_name$ segment~
        dim_product 5 product_sk* product_name$ brand_sk>dim_brand
        dim_brand 3 brand_sk* brand_name$
        dim_date 9 date_sk* full_date@ month_num
        fact_sales 30 order_date_sk>dim_date ship_date_sk>dim_date customer_sk>dim_customer
            product_sk>dim_product units line_num
        fact_stock 12 date_sk*>dim_date product_sk*>dim_product units
    """,
    "clinic": """
        Patient 6 PatientHandle* FullName$ Age
        Practitioner 4 PractitionerHandle* FullName$ WardHandle>Ward
        Ward 3 WardHandle* WardName$ BedCount
        Encounter 10 EncounterHandle* PatientHandle>Patient StartDate@
            AttendingPractitionerHandle>Practitioner
        Emergency 3 EncounterHandle*>Encounter
        Inpatient 4 EncounterHandle*>Encounter WardHandle>Ward Nights
        EncounterDiagnosis 14 EncounterHandle*>Encounter Rank* DiagnosisMnemonic>Diagnosis
        Diagnosis 5 DiagnosisMnemonic*$ Label$
        Treatment 12 TreatmentHandle* EncounterHandle+Rank>EncounterDiagnosis Dose
    """,
    "school in pinyin": """
        xuesheng 8 xh* xm$ bjdm>banji nl
        banji 3 bjdm*$ bjmc$ rs
        kecheng 5 kcdm*$ kcmc$ xf
        chengji 20 xh*>xuesheng kcdm*>kecheng fs
    """,
    "fleet": """
        tbl_depot 3 pk* name$ vehicle_total
        tbl_vehicle 7 pk* plate$ fk_depot>tbl_depot seats
        tbl_driver 6 pk* name$ fk_depot>tbl_depot trip_total
        tbl_trip 20 pk* fk_vehicle>tbl_vehicle fk_driver>tbl_driver fk_end_depot>tbl_depot km
    """,
    "personnel": """
        员工信息表 9 工号* 姓名$ 部门代号>部门表 年龄
        部门表 3 部门代号* 部门名称$ 人数
        考勤表 25 序号* 工号>员工信息表 日期@ 工时
        报销单 8 报销流水号*$ 申请人工号>员工信息表 金额
        报销明细 16 序号* 报销流水号>报销单 金额
        党员 3 工号*>员工信息表
    """,
}

_COLUMN = re.compile(r"([\w+]+)(\*?)([$~@]?)(?:>(\w+))?")


class Invented(NamedTuple):
    """A join is written `table.a+b>target.a+b`."""

    rows: dict[str, list[dict]]
    keys: dict[str, list[str]]
    joins: set[str]


def invent(name, seed=0):
    draw, lines = random.Random(seed), re.split(r"\n {8}(?! )", SCHEMAS[name].rstrip())[1:]
    specs = {
        table: (int(count), [_COLUMN.fullmatch(each).groups() for each in columns])
        for table, count, *columns in map(str.split, lines)
    }
    keys = {table: [c[0] for c in columns if c[1]] for table, (_, columns) in specs.items()}
    rows = {}

    def cells(table, number, column, is_key, kind, target):
        if target:
            parent = draw.choice(filled(target) or [{keys[table][0]: 1}])
            return zip(column.split("+"), (parent[key] for key in keys[target]), strict=True)
        counted = number if is_key and len(keys[table]) == 1 else draw.randint(1, 4)
        texts = {
            "$": f"{table} {column} {number}",
            "~": draw.choice(["red", "amber", "green"]),
            "@": f"2025-01-0{draw.randint(1, 4)}",
        }
        return [(column, texts.get(kind, counted))]

    def filled(table):
        if table not in rows:
            rows[table], (count, columns), taken = [], specs[table], set()
            while (number := len(rows[table]) + 1) <= count:
                row = dict(pair for each in columns for pair in cells(table, number, *each))
                if (key := tuple(row[each] for each in keys[table]) or number) not in taken:
                    taken.add(key)
                    rows[table].append(row)
        return rows[table]

    joins = set()
    for table, (_, columns) in specs.items():
        for column, _, _, target in (each for each in columns if each[3]):
            joins.add(f"{table}.{column}>{target}.{'+'.join(keys[target])}")
            # Each part of a key of two columns also refers to what it does there.
            for own, far in zip(column.split("+"), keys[target], strict=True):
                further = next(each[3] for each in specs[target][1] if each[0] == far)
                if further and "+" in column:
                    joins.add(f"{table}.{own}>{further}.{keys[further][0]}")
    return Invented({table: filled(table) for table in specs}, keys, joins)


def statements(invented, *, has_primary_keys=False, quote='"'):
    for table, rows in invented.rows.items():
        parts = [
            f'"{name}" {"INTEGER" if isinstance(cell, int) else "VARCHAR(80)"}'
            for name, cell in rows[0].items()
        ]
        if has_primary_keys and (key := '", "'.join(invented.keys[table])):
            parts.append(f'PRIMARY KEY ("{key}")')
        values = ", ".join(f"({', '.join(map(repr, row.values()))})" for row in rows)
        yield f'CREATE TABLE "{table}" ({", ".join(parts)})'.replace('"', quote)
        yield f'INSERT INTO "{table}" VALUES {values}'.replace('"', quote)


def as_sqlite(invented, file, *, has_primary_keys=False):
    script = ";".join(statements(invented, has_primary_keys=has_primary_keys))
    with closing(sqlite3.connect(file)) as connection:
        connection.executescript(f"BEGIN; {script}; COMMIT")
    return f"sqlite:///{file}"


def as_csv_files(invented, folder):
    for table, rows in invented.rows.items():
        with (folder / f"{table}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])


def joins_of(schema):
    return {
        f"{name}.{'+'.join(key.columns)}>{key.target_table}.{'+'.join(key.target_columns)}"
        for name in schema.entries
        for key in (join.key for join in schema.joins.held_by(name))
    }
