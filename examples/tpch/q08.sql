-- National market share. The few sales of one type of part are broadcast to their orders, and then to their customers.

-- exchange: broadcast
CREATE VIEW steel AS SELECT p_partkey FROM part WHERE p_type = 'ECONOMY ANODIZED STEEL';

-- exchange: broadcast
CREATE VIEW sold AS
SELECT l_orderkey, l_suppkey, l_extendedprice * (1 - l_discount) AS volume
FROM lineitem JOIN steel ON l_partkey = p_partkey;

-- exchange: broadcast
CREATE VIEW placed AS
SELECT o_custkey, year(o_orderdate) AS o_year, l_suppkey, volume
FROM orders JOIN sold ON o_orderkey = l_orderkey
WHERE o_orderdate BETWEEN DATE '1995-01-01' AND DATE '1996-12-31';

-- exchange: gather
CREATE VIEW bought AS SELECT c_nationkey, o_year, l_suppkey, volume FROM customer JOIN placed ON c_custkey = o_custkey;

SELECT o_year, sum(CASE WHEN seller.n_name = 'BRAZIL' THEN volume ELSE 0 END) / sum(volume) AS mkt_share
FROM bought
JOIN nation AS buyer ON c_nationkey = buyer.n_nationkey
JOIN region ON buyer.n_regionkey = r_regionkey
JOIN supplier ON l_suppkey = s_suppkey
JOIN nation AS seller ON s_nationkey = seller.n_nationkey
WHERE r_name = 'AMERICA'
GROUP BY o_year
ORDER BY o_year;
