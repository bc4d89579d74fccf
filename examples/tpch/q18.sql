-- Large volume customers. Every order is summed across the workers; the few large ones are then broadcast.

-- exchange: hash(l_orderkey)
-- partial
CREATE VIEW subtotals AS SELECT l_orderkey, sum(l_quantity) AS quantity FROM lineitem GROUP BY l_orderkey;

-- exchange: broadcast
CREATE VIEW large AS
SELECT l_orderkey, sum(quantity) AS quantity FROM subtotals GROUP BY l_orderkey HAVING sum(subtotals.quantity) > 300;

-- exchange: broadcast
CREATE VIEW placed AS
SELECT o_custkey, o_orderkey, o_orderdate, o_totalprice, quantity FROM orders JOIN large ON o_orderkey = l_orderkey;

-- exchange: merge(o_totalprice desc, o_orderdate)
CREATE VIEW named AS
SELECT c_name, c_custkey, o_orderkey, o_orderdate, o_totalprice, quantity
FROM customer JOIN placed ON c_custkey = o_custkey;

SELECT * FROM named ORDER BY o_totalprice DESC, o_orderdate LIMIT 100;
