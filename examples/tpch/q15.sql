-- Top supplier. Each worker computes partial sums, and worker 0 combines them.

-- exchange: gather
-- partial
CREATE VIEW subtotals AS
SELECT l_suppkey, sum(l_extendedprice * (1 - l_discount)) AS amount
FROM lineitem
WHERE l_shipdate >= DATE '1996-01-01' AND l_shipdate < DATE '1996-04-01'
GROUP BY l_suppkey;

CREATE VIEW revenue AS SELECT l_suppkey AS supplier_no, sum(amount) AS total_revenue FROM subtotals GROUP BY l_suppkey;

SELECT s_suppkey, s_name, s_address, s_phone, total_revenue
FROM supplier JOIN (FROM revenue QUALIFY total_revenue = max(total_revenue) OVER ()) ON s_suppkey = supplier_no
ORDER BY s_suppkey;
