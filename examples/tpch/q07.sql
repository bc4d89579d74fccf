-- Volume shipping. Both sides are narrowed by a broadcast join, and then joined by order.

-- exchange: broadcast
CREATE VIEW nations AS SELECT n_nationkey, n_name FROM nation WHERE n_name IN ('FRANCE', 'GERMANY');

-- exchange: broadcast
CREATE VIEW suppliers AS SELECT s_suppkey, n_name AS supp_nation FROM supplier JOIN nations ON s_nationkey = n_nationkey;

-- exchange: broadcast
CREATE VIEW customers AS SELECT c_custkey, n_name AS cust_nation FROM customer JOIN nations ON c_nationkey = n_nationkey;

-- exchange: hash(o_orderkey)
CREATE VIEW placed AS SELECT o_orderkey, cust_nation FROM orders JOIN customers ON o_custkey = c_custkey;

-- exchange: hash(l_orderkey)
CREATE VIEW shipped AS
SELECT l_orderkey, supp_nation, year(l_shipdate) AS l_year, l_extendedprice * (1 - l_discount) AS volume
FROM lineitem JOIN suppliers ON l_suppkey = s_suppkey
WHERE l_shipdate BETWEEN DATE '1995-01-01' AND DATE '1996-12-31';

-- exchange: gather
-- partial
CREATE VIEW subtotals AS
SELECT supp_nation, cust_nation, l_year, sum(volume) AS volume
FROM shipped JOIN placed ON l_orderkey = o_orderkey
WHERE supp_nation <> cust_nation
GROUP BY supp_nation, cust_nation, l_year;

SELECT supp_nation, cust_nation, l_year, sum(volume) AS revenue
FROM subtotals
GROUP BY supp_nation, cust_nation, l_year
ORDER BY supp_nation, cust_nation, l_year;
