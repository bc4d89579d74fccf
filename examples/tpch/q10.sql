-- Returned items. The twenty are chosen before their wide customer rows are looked up.

-- exchange: broadcast
CREATE VIEW placed AS
SELECT o_orderkey, o_custkey FROM orders WHERE o_orderdate >= DATE '1993-10-01' AND o_orderdate < DATE '1994-01-01';

-- exchange: hash(o_custkey)
CREATE VIEW returned AS
SELECT o_custkey, l_extendedprice * (1 - l_discount) AS amount
FROM lineitem JOIN placed ON l_orderkey = o_orderkey
WHERE l_returnflag = 'R';

-- exchange: broadcast
-- partial
CREATE VIEW candidates AS
SELECT o_custkey, sum(amount) AS revenue FROM returned GROUP BY o_custkey ORDER BY revenue DESC LIMIT 20;

-- exchange: gather
CREATE VIEW described AS
SELECT c_custkey, c_name, revenue, c_acctbal, c_nationkey, c_address, c_phone, c_comment
FROM customer JOIN candidates ON c_custkey = o_custkey;

SELECT c_custkey, c_name, revenue, c_acctbal, n_name, c_address, c_phone, c_comment
FROM described JOIN nation ON c_nationkey = n_nationkey
ORDER BY revenue DESC
LIMIT 20;
