-- From S3 to DynamoDB and back. ${DATA}/input holds lines such as 1,hello, and the
-- DynamoDB table `words` exists, with the number `id` as its key. docs/sql.md sets both up.

create external table s3_words (id bigint, text string)
row format delimited fields terminated by ','
location '${DATA}/input';

select count(*) from s3_words;
select text, count(*) from s3_words group by text order by text;

create external table dynamo_words (id bigint, text string)
stored by 'org.apache.hadoop.hive.dynamodb.DynamoDBStorageHandler'
tblproperties ('dynamodb.table.name' = 'words', 'dynamodb.column.mapping' = 'id:id,text:text');

insert into table dynamo_words select * from s3_words;

create external table s3_counts (text string, count bigint)
row format delimited fields terminated by ','
location '${DATA}/counts';

insert overwrite table s3_counts
select text, count(*) from dynamo_words group by text order by text;
