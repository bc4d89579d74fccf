-- Pricing summary. Each worker sums its share; averages travel as a sum and a count.

-- exchange: gather
-- partial
CREATE VIEW subtotals AS
SELECT l_returnflag, l_linestatus,
       sum(l_quantity) AS quantity,
       sum(l_extendedprice) AS price,
       sum(l_extendedprice * (1 - l_discount)) AS discounted,
       sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)) AS charge,
       sum(l_discount) AS discount,
       count(*) AS lines
FROM lineitem
WHERE l_shipdate <= DATE '1998-12-01' - INTERVAL 90 DAY
GROUP BY l_returnflag, l_linestatus;

SELECT l_returnflag, l_linestatus,
       sum(quantity) AS sum_qty,
       sum(price) AS sum_base_price,
       sum(discounted) AS sum_disc_price,
       sum(charge) AS sum_charge,
       sum(quantity) / sum(lines) AS avg_qty,
       sum(price) / sum(lines) AS avg_price,
       sum(discount) / sum(lines) AS avg_disc,
       sum(lines)::BIGINT AS count_order
FROM subtotals
GROUP BY l_returnflag, l_linestatus
ORDER BY l_returnflag, l_linestatus;
