-- The questions of TPC-H, with the values of its validation run. DuckDB, Daft and Spark take them.
-- Columns are named as in jobs.py, and ties are settled, so that the answers can be compared.

-- q1
select l_returnflag, l_linestatus, sum(l_quantity) as sum_qty,
  sum(l_extendedprice) as sum_base_price,
  sum(l_extendedprice * (1 - l_discount)) as sum_disc_price,
  sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)) as sum_charge,
  avg(l_quantity) as avg_qty, avg(l_extendedprice) as avg_price, avg(l_discount) as avg_disc,
  count(*) as count_order
from lineitem where l_shipdate <= date '1998-09-02'
group by l_returnflag, l_linestatus order by l_returnflag, l_linestatus;

-- It rounds a mean of decimals to six places.
-- q1 in spark
select l_returnflag, l_linestatus, sum(l_quantity) as sum_qty,
  sum(l_extendedprice) as sum_base_price,
  sum(l_extendedprice * (1 - l_discount)) as sum_disc_price,
  sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)) as sum_charge,
  double(sum(l_quantity)) / count(*) as avg_qty, double(sum(l_extendedprice)) / count(*) as avg_price,
  double(sum(l_discount)) / count(*) as avg_disc, count(*) as count_order
from lineitem where l_shipdate <= date '1998-09-02'
group by l_returnflag, l_linestatus order by l_returnflag, l_linestatus;

-- q2
with offers as (
  select * from partsupp
  join part on ps_partkey = p_partkey
  join supplier on ps_suppkey = s_suppkey
  join nation on s_nationkey = n_nationkey
  join region on n_regionkey = r_regionkey
  where p_size = 15 and p_type like '%BRASS' and r_name = 'EUROPE'
), cheapest as (select ps_partkey as offered, min(ps_supplycost) as lowest from offers group by ps_partkey)
select s_acctbal, n_name, s_name, ps_partkey, p_mfgr, s_address, s_phone, s_comment
from offers join cheapest on ps_partkey = offered where ps_supplycost = lowest
order by s_acctbal desc, n_name, s_name, ps_partkey limit 100;

-- q3
select l_orderkey, o_orderdate, o_shippriority, sum(l_extendedprice * (1 - l_discount)) as revenue
from customer join orders on c_custkey = o_custkey join lineitem on o_orderkey = l_orderkey
where c_mktsegment = 'BUILDING' and o_orderdate < date '1995-03-15' and l_shipdate > date '1995-03-15'
group by l_orderkey, o_orderdate, o_shippriority
order by revenue desc, o_orderdate, l_orderkey limit 10;

-- q4
select o_orderpriority, count(*) as order_count from orders
where o_orderdate >= date '1993-07-01' and o_orderdate < date '1993-10-01'
  and exists (select * from lineitem where l_orderkey = o_orderkey and l_commitdate < l_receiptdate)
group by o_orderpriority order by o_orderpriority;

-- q5
select n_name, sum(l_extendedprice * (1 - l_discount)) as revenue
from region
join nation on r_regionkey = n_regionkey
join customer on n_nationkey = c_nationkey
join orders on c_custkey = o_custkey
join lineitem on o_orderkey = l_orderkey
join supplier on l_suppkey = s_suppkey and c_nationkey = s_nationkey
where r_name = 'ASIA' and o_orderdate >= date '1994-01-01' and o_orderdate < date '1995-01-01'
group by n_name order by revenue desc;

-- q6
select sum(l_extendedprice * l_discount) as revenue from lineitem
where l_shipdate >= date '1994-01-01' and l_shipdate < date '1995-01-01'
  and l_discount between 0.05 and 0.07 and l_quantity < 24;

-- q7
with sellers as (
  select s_suppkey, n_name as seller from supplier join nation on s_nationkey = n_nationkey
  where n_name in ('FRANCE', 'GERMANY')
), buyers as (
  select c_custkey, n_name as buyer from customer join nation on c_nationkey = n_nationkey
  where n_name in ('FRANCE', 'GERMANY')
), trade as (
  select seller, buyer, extract(year from l_shipdate) as l_year,
    l_extendedprice * (1 - l_discount) as volume
  from sellers join lineitem on s_suppkey = l_suppkey
  join orders on l_orderkey = o_orderkey join buyers on o_custkey = c_custkey
  where seller <> buyer and l_shipdate between date '1995-01-01' and date '1996-12-31'
)
select seller, buyer, l_year, sum(volume) as revenue from trade
group by seller, buyer, l_year order by seller, buyer, l_year;

-- q8
with americans as (
  select c_custkey from region join nation on r_regionkey = n_regionkey
  join customer on n_nationkey = c_nationkey where r_name = 'AMERICA'
), sales as (
  select extract(year from o_orderdate) as o_year, n_name,
    l_extendedprice * (1 - l_discount) as volume
  from part join lineitem on p_partkey = l_partkey
  join orders on l_orderkey = o_orderkey join americans on o_custkey = c_custkey
  join supplier on l_suppkey = s_suppkey join nation on s_nationkey = n_nationkey
  where p_type = 'ECONOMY ANODIZED STEEL'
    and o_orderdate between date '1995-01-01' and date '1996-12-31'
)
select o_year, sum(case when n_name = 'BRAZIL' then volume else 0 end) / sum(volume) as mkt_share
from sales group by o_year order by o_year;

-- q9
with profits as (
  select n_name, extract(year from o_orderdate) as o_year,
    l_extendedprice * (1 - l_discount) - ps_supplycost * l_quantity as amount
  from part join lineitem on p_partkey = l_partkey
  join partsupp on l_partkey = ps_partkey and l_suppkey = ps_suppkey
  join supplier on l_suppkey = s_suppkey join nation on s_nationkey = n_nationkey
  join orders on l_orderkey = o_orderkey
  where p_name like '%green%'
)
select n_name, o_year, sum(amount) as sum_profit from profits
group by n_name, o_year order by n_name, o_year desc;

-- q10
select o_custkey, c_name, c_acctbal, c_phone, c_address, c_comment, n_name,
  sum(l_extendedprice * (1 - l_discount)) as revenue
from orders join lineitem on o_orderkey = l_orderkey
join customer on o_custkey = c_custkey join nation on c_nationkey = n_nationkey
where o_orderdate >= date '1993-10-01' and o_orderdate < date '1994-01-01' and l_returnflag = 'R'
group by o_custkey, c_name, c_acctbal, c_phone, c_address, c_comment, n_name
order by revenue desc, o_custkey limit 20;

-- q11
with stock as (
  select ps_partkey, sum(ps_supplycost * ps_availqty) as worth
  from nation join supplier on n_nationkey = s_nationkey join partsupp on s_suppkey = ps_suppkey
  where n_name = 'GERMANY' group by ps_partkey
)
select worth, ps_partkey from stock where worth > (select sum(worth) * {share} as least from stock)
order by worth desc, ps_partkey;

-- q12
select l_shipmode,
  sum(case when o_orderpriority in ('1-URGENT', '2-HIGH') then 1 else 0 end) as high_line_count,
  sum(case when o_orderpriority in ('1-URGENT', '2-HIGH') then 0 else 1 end) as low_line_count
from lineitem join orders on l_orderkey = o_orderkey
where l_shipmode in ('MAIL', 'SHIP') and l_shipdate < l_commitdate and l_commitdate < l_receiptdate
  and l_receiptdate >= date '1994-01-01' and l_receiptdate < date '1995-01-01'
group by l_shipmode order by l_shipmode;

-- q13
with usual as (select * from orders where o_comment not like '%special%requests%'), counts as (
  select c_custkey, count(o_orderkey) as c_count
  from customer left join usual on c_custkey = o_custkey group by c_custkey
)
select count(*) as custdist, c_count from counts group by c_count order by custdist desc, c_count desc;

-- q14
select 100 * sum(case when p_type like 'PROMO%' then l_extendedprice * (1 - l_discount) else 0 end)
  / sum(l_extendedprice * (1 - l_discount)) as promo_revenue
from lineitem join part on l_partkey = p_partkey
where l_shipdate >= date '1995-09-01' and l_shipdate < date '1995-10-01';

-- q15
-- Rounding changes no decimal. It makes sums of floats equal, in whatever order they were added.
with revenues as (
  select l_suppkey, round(sum(l_extendedprice * (1 - l_discount)), 4) as total_revenue from lineitem
  where l_shipdate >= date '1996-01-01' and l_shipdate < date '1996-04-01' group by l_suppkey
)
select l_suppkey, s_name, s_address, s_phone, total_revenue
from revenues join supplier on l_suppkey = s_suppkey
where total_revenue = (select max(total_revenue) as most from revenues) order by l_suppkey;

-- q16
select count(distinct ps_suppkey) as supplier_cnt, p_brand, p_type, p_size
from part join partsupp on p_partkey = ps_partkey
where p_brand <> 'Brand#45' and p_type not like 'MEDIUM POLISHED%'
  and p_size in (49, 14, 23, 45, 19, 3, 36, 9)
  and ps_suppkey not in (select s_suppkey from supplier where s_comment like '%Customer%Complaints%')
group by p_brand, p_type, p_size order by supplier_cnt desc, p_brand, p_type, p_size;

-- q17
with boxed as (
  select * from part join lineitem on p_partkey = l_partkey
  where p_brand = 'Brand#23' and p_container = 'MED BOX'
), means as (select l_partkey as sold, avg(l_quantity) as usual from boxed group by l_partkey)
select sum(l_extendedprice) / 7 as avg_yearly
from boxed join means on l_partkey = sold where l_quantity < 0.2 * usual;

-- q18
with sizes as (select l_orderkey, sum(l_quantity) as quantity from lineitem group by l_orderkey)
select l_orderkey, quantity, o_custkey, o_orderdate, o_totalprice, c_name
from sizes join orders on l_orderkey = o_orderkey join customer on o_custkey = c_custkey
where quantity > 300 order by o_totalprice desc, o_orderdate, l_orderkey limit 100;

-- q19
select sum(l_extendedprice * (1 - l_discount)) as revenue
from lineitem join part on l_partkey = p_partkey
where l_shipmode in ('AIR', 'AIR REG') and l_shipinstruct = 'DELIVER IN PERSON' and (
  (p_brand = 'Brand#12' and p_container in ('SM CASE', 'SM BOX', 'SM PACK', 'SM PKG')
    and l_quantity between 1 and 11 and p_size between 1 and 5)
  or (p_brand = 'Brand#23' and p_container in ('MED BAG', 'MED BOX', 'MED PKG', 'MED PACK')
    and l_quantity between 10 and 20 and p_size between 1 and 10)
  or (p_brand = 'Brand#34' and p_container in ('LG CASE', 'LG BOX', 'LG PACK', 'LG PKG')
    and l_quantity between 20 and 30 and p_size between 1 and 15));

-- q20
with sales as (
  select l_partkey, l_suppkey, sum(l_quantity) as sold from lineitem
  where l_shipdate >= date '1994-01-01' and l_shipdate < date '1995-01-01'
  group by l_partkey, l_suppkey
), excess as (
  select ps_suppkey from part join partsupp on p_partkey = ps_partkey
  join sales on ps_partkey = l_partkey and ps_suppkey = l_suppkey
  where p_name like 'forest%' and ps_availqty > 0.5 * sold
)
select s_name, s_address from supplier join nation on s_nationkey = n_nationkey
where n_name = 'CANADA' and s_suppkey in (select ps_suppkey from excess) order by s_name;

-- q21
select s_name, count(*) as numwait
from nation join supplier on n_nationkey = s_nationkey
join lineitem own on s_suppkey = own.l_suppkey join orders on own.l_orderkey = o_orderkey
where n_name = 'SAUDI ARABIA' and o_orderstatus = 'F' and own.l_receiptdate > own.l_commitdate
  and exists (select * from lineitem other
    where other.l_orderkey = own.l_orderkey and other.l_suppkey <> own.l_suppkey)
  and not exists (select * from lineitem late
    where late.l_orderkey = own.l_orderkey and late.l_suppkey <> own.l_suppkey
      and late.l_receiptdate > late.l_commitdate)
group by s_name order by numwait desc, s_name limit 100;

-- q21 in daft
-- Daft has no subquery that is correlated by <>.
with filled as (
  select l_orderkey, l_suppkey, l_receiptdate > l_commitdate as is_late
  from lineitem join orders on l_orderkey = o_orderkey where o_orderstatus = 'F'
), counts as (
  select l_orderkey as counted, count(distinct l_suppkey) as suppliers,
    count(distinct case when is_late then l_suppkey else null end) as late
  from filled group by l_orderkey
)
select s_name, count(*) as numwait
from nation join supplier on n_nationkey = s_nationkey
join filled on s_suppkey = l_suppkey join counts on l_orderkey = counted
where n_name = 'SAUDI ARABIA' and is_late and suppliers > 1 and late = 1
group by s_name order by numwait desc, s_name limit 100;

-- q22
with coded as (
  select c_custkey, c_acctbal, substr(c_phone, 1, 2) as cntrycode from customer
  where substr(c_phone, 1, 2) in ('13', '31', '23', '29', '30', '18', '17') and c_acctbal > 0
)
select cntrycode, count(*) as numcust, sum(c_acctbal) as totacctbal from coded
where c_acctbal > (select avg(c_acctbal) as usual from coded)
  and not exists (select * from orders where o_custkey = c_custkey)
group by cntrycode order by cntrycode;
