"""The words of generated tables, in a dozen languages."""

from typing import NamedTuple


def words(text):
    return text.split("|")


class Language(NamedTuple):
    code: str
    # Of the columns: three levels of groups, then as in HEADED.
    headings: list
    measures: list
    totals: list
    subtotal: str
    # With a place for the group's name.
    group_totals: list
    # Average, count, highest.
    statistics: list
    # Discount, shipping, tax, amount due.
    charges: list
    # A period's total, the total so far, carried forward, brought forward.
    running: list
    # Title, unit, signature, remark.
    margins: list
    currency: str
    decimal_mark: str


HEADED = words("group0|group1|group2|item|id|date|quantity|price|share|other|row_total|note")


def _language(code, currency, decimal_mark, text):
    parts = [words(line.strip()) for line in text.strip().splitlines()]
    parts[3] = parts[3][0]
    return Language(code, *parts, currency, decimal_mark)


# fmt: off
LANGUAGES = [
    _language("en", "$", ".", """
        Region|Division|Team|Name|No.|Date|Qty|Unit price|Share|Other|Total|Comment
        Amount|Sales|Revenue|Cost|Spend|Actual|Net value
        Total|Total|TOTAL|Grand Total|Total:|Totals|Sum|Overall|All|Total for the year
        Subtotal
        {} Total|Total {}|Subtotal - {}|Total for {}
        Average|Count|Highest
        Discount|Shipping|VAT|Amount due
        Month total|Year to date|Carried forward|Brought forward
        Sales report 2026|USD thousands|Prepared by: Finance|Note: figures are unaudited."""),
    _language("zh", "¥", ".", """
        大区|部门|小组|名称|序号|日期|数量|单价|占比|其他|合计|备注
        金额|销售额|本期发生额|费用|收入|实发金额
        合计|合计|总计|合  计|合计：|总金额|汇总|共计|合计（元）
        小计
        {}小计|{} 汇总|{}合计|小计（{}）
        平均|笔数|最高
        折扣|运费|税额|价税合计
        本月合计|本年累计|过次页|承前页
        2026年销售明细表|单位：万元|制表：财务部|注：以上数据未经审计。"""),
    _language("de", "€", ",", """
        Gebiet|Sparte|Gruppe|Bezeichnung|Nr.|Datum|Menge|Einzelpreis|Anteil|Sonstiges|Gesamt|Notiz
        Betrag|Umsatz|Kosten
        Summe|Gesamt|Gesamtergebnis|Insgesamt
        Zwischensumme
        {} Ergebnis|Summe {}
        Mittelwert|Anzahl|Höchstwert
        Rabatt|Versand|MwSt.|Rechnungsbetrag
        Monatssumme|Kumuliert|Übertrag|Übertrag
        Umsatzbericht 2026|in Tsd. EUR|Erstellt von: Buchhaltung|Alle Angaben ohne Gewähr."""),
    _language("fr", "€", ",", """
        Région|Service|Équipe|Libellé|N°|Date|Quantité|Prix unitaire|Part|Autres|Total|Remarque
        Montant|Ventes|Dépenses
        Total|Total général|Ensemble|Somme
        Sous-total
        Total {}|Sous-total {}
        Moyenne|Nombre|Maximum
        Remise|Port|TVA|Net à payer
        Total du mois|Cumul|À reporter|Report
        État des ventes 2026|En milliers d'euros|Visa : comptabilité|Chiffres provisoires."""),
    _language("es", "€", ",", """
        Región|Área|Equipo|Concepto|Núm.|Fecha|Cantidad|Precio|Cuota|Otros|Total|Nota
        Importe|Ventas|Gastos
        Total|Total general|Suma|Totales
        Subtotal
        Total {}|Suma de {}
        Promedio|Recuento|Máximo
        Descuento|Envío|IVA|A pagar
        Total del mes|Acumulado|Suma y sigue|Suma anterior
        Informe de ventas 2026|Miles de euros|Firma: contabilidad|Datos provisionales."""),
    _language("pt", "R$", ",", """
        Região|Setor|Equipe|Descrição|Nº|Data|Quantidade|Preço|Parcela|Outros|Total|Obs.
        Valor|Vendas|Despesas
        Total|Total Geral|Soma
        Subtotal
        {} Total|Soma {}
        Média|Contagem|Máximo
        Desconto|Frete|Imposto|Valor a pagar
        Total do mês|Acumulado|A transportar|Transporte
        Relatório de vendas 2026|Em milhares|Elaborado por: finanças|Dados preliminares."""),
    _language("it", "€", ",", """
        Regione|Reparto|Squadra|Voce|N.|Data|Quantità|Prezzo|Quota|Altro|Totale|Note
        Importo|Vendite|Costi
        Totale|Totale complessivo|Somma
        Subtotale
        {} Totale|Totale {}
        Media|Conteggio|Massimo
        Sconto|Spedizione|IVA|Netto a pagare
        Totale mese|Progressivo|A riportare|Riporto
        Vendite del 2026|Migliaia di euro|Firma: contabilità|Dati provvisori."""),
    _language("nl", "€", ",", """
        Regio|Afdeling|Ploeg|Omschrijving|Nr.|Datum|Aantal|Prijs|Aandeel|Overig|Totaal|Opmerking
        Bedrag|Omzet|Kosten
        Totaal|Eindtotaal|Samen
        Subtotaal
        Totaal {}|{} samen
        Gemiddelde|Telling|Hoogste
        Korting|Verzending|Btw|Te betalen
        Maandtotaal|Cumulatief|Transporteren|Transport
        Verkoopoverzicht 2026|In duizenden euro|Opgesteld door: financiën|Voorlopige cijfers."""),
    _language("ru", "₽", ",", """
        Регион|Отдел|Группа|Наименование|№|Дата|Количество|Цена|Доля|Прочее|Всего|Примечание
        Сумма|Выручка|Расходы
        Итого|Всего|Общий итог|ИТОГО:
        Итого по группе
        {} Итог|Итого {}
        Среднее|Число строк|Максимум
        Скидка|Доставка|НДС|К оплате
        За месяц|С начала года|К переносу|Перенос
        Отчёт о продажах 2026|тыс. руб.|Составил: бухгалтерия|Данные предварительные."""),
    _language("tr", "₺", ",", """
        Bölge|Birim|Ekip|Açıklama|Sıra|Tarih|Miktar|Fiyat|Pay|Diğer|Toplam|Not
        Tutar|Satış|Gider
        Toplam|Genel Toplam|Yekûn
        Ara Toplam
        Toplam {}|{} Toplamı
        Ortalama|Adet|En yüksek
        İskonto|Kargo|KDV|Ödenecek
        Aylık toplam|Kümülatif|Devreden|Nakli yekûn
        Satış raporu 2026|Bin TL|Hazırlayan: muhasebe|Geçici verilerdir."""),
    _language("ja", "¥", ".", """
        地域|部署|課|品名|番号|日付|数量|単価|構成比|その他|合計|備考
        金額|売上高|経費
        合計|総計|計|総合計
        小計
        {} 集計|{}計
        平均|件数|最大
        値引|送料|消費税|ご請求額
        月計|累計|次頁へ繰越|前頁より繰越
        2026年度 売上一覧|単位：千円|作成：経理部|※速報値です。"""),
    _language("ko", "₩", ".", """
        지역|부서|팀|품명|번호|일자|수량|단가|비중|기타|합계|비고
        금액|매출액|비용
        합계|총계|총합계|전체
        소계
        {} 요약|{} 소계
        평균|건수|최대
        할인|배송비|부가세|청구금액
        월계|누계|차면이월|전면이월
        2026년 매출 현황|단위: 천원|작성: 재무팀|잠정 수치입니다."""),
]
# fmt: on
LANGUAGE_WEIGHTS = [38, 32, *[3] * 10]

# Each of these is by script: Latin, then Chinese.
GROUPS = (
    [
        words("North|South|East|West|Central|Nordics|Iberia|Pacific|Alpine|Gulf|Andes|Baltic"),
        words("Retail|Online|Wholesale|Export|Services|Licensing"),
        words("Alpha|Bravo|Delta|Echo|Kilo|Sierra"),
    ],
    [
        words("华东|华北|华南|华中|西南|西北|东北|港澳|海外|长三角|珠三角|京津冀"),
        words("零售部|电商部|批发部|外贸部|客服部|渠道部"),
        words("一组|二组|三组|四组|五组|六组"),
    ],
)
PEOPLE = (
    words("Amy|Ben|Carla|Dev|Elif|Femi|Gus|Hana|Ivo|Jo|Kim|Luis|Mia|Noor|Omar|Pia|Raj|Sven|Tess"),
    words("张伟|王芳|李娜|刘洋|陈静|杨帆|赵磊|黄敏|周杰|吴婷|徐强|孙丽|马超|朱琳|胡斌|郭颖|何平"),
)
CITIES = (
    words("Lyon|Oslo|Porto|Leeds|Graz|Turin|Ghent|Cork|Basel|Malmö|Quito|Perth|Osaka|Pune|Lagos"),
    words("北京|上海|广州|深圳|杭州|成都|武汉|西安|南京|合肥|重庆|天津|苏州|长沙|青岛|厦门"),
)
THINGS = (
    words("Paper|Toner|Rent|Travel|Coffee|Cables|Desks|Lamps|Postage|Fuel|Training|Repairs|Hotel"),
    words("打印纸|硒鼓|房租|差旅费|咖啡|网线|办公桌|台灯|快递费|油费|培训费|维修费|住宿费|水电费"),
)
FIRMS = (
    words("Shell|BP|Esso|Acme Ltd|Bolt, Inc.|Corvid|Dune & Co|Elm Foods|Fjord AS|Gale|Helix|Iris"),
    words("华联商厦|东方电器|远航物流|金桥贸易|新星科技|宏达建材|绿源食品|天成机械|恒信医药"),
)
NOTES = (words("paid|pending|checked|see memo|by card"), words("已付|待审|已核对|见附件|刷卡"))
# What a total may be called that no list of words would hold.
WHOLES = (
    words("Americas|FY2026|Northwind Group|Company|Worldwide|EMEA|Portfolio|2026|Our network"),
    words("全公司|全国|集团|2026年度|全省|本单位|星海控股|全年"),
)
# Real rows with a name like a total's.
NAMESAKES = (
    words(
        "Total|Total|Total Care Ltd|TotalEnergies|Summer|Allianz|Sum Ting Tea|Grand Hotel|"
        "Total station|All Saints|Average Joe's|Overalls|Balance bike|Tax software"
    ),
    words("会计|统计|设计|总务|合计科技|温度计|总部|小计量泵|汇总软件|合肥总店|平均律琴行"),
)


def names(chance, count, is_chinese):
    """Labels of one kind, which repeat or are numbered where there are too few."""
    pool = chance.choice([PEOPLE, CITIES, THINGS, FIRMS, None])
    if pool is None:
        form = chance.choice(
            ["门店{}", "{}号仓", "项目{:02}"] if is_chinese else ["Store {}", "SKU-{:03}", "P{}"]
        )
        return [form.format(number + 1) for number in range(count)]
    pool = pool[is_chinese]
    if count <= len(pool):
        return chance.sample(pool, count)
    if chance.random() < 0.5:
        return chance.choices(pool, k=count)
    return [f"{chance.choice(pool)} {number + 1}" for number in range(count)]
