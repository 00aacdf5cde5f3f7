// The round, played by KafkaJS. ../round/driver.py describes the commands.
const readline = require('node:readline')
const { CompressionTypes, Kafka, Partitioners } = require('kafkajs')

const [address, topic, groupId] = process.argv.slice(2)
const logCreator = () => (entry) => console.error(JSON.stringify(entry.log))
const kafka = new Kafka({ brokers: [address], logCreator })
const codecs = { none: CompressionTypes.None, gzip: CompressionTypes.GZIP }

async function create(numPartitions) {
  const admin = kafka.admin()
  await admin.connect()
  // Its wait for leaders gives up at once when Kafka does not list the new topic yet.
  await admin.createTopics({ topics: [{ topic, numPartitions }], waitForLeaders: false })
  await admin.disconnect()
}

async function produce(codec, joinedHeaders, ...records) {
  const headers = Object.fromEntries(joinedHeaders.split(',').map((header) => header.split('=')))
  const messages = records.map((record) => record.split(':')).map(([key, value]) => ({ key, value, headers }))
  const producer = kafka.producer({ createPartitioner: Partitioners.DefaultPartitioner })
  await producer.connect()
  await producer.send({ topic, messages, compression: codecs[codec] })
  await producer.disconnect()
}

async function consume(stop) {
  const consumer = kafka.consumer({ groupId })
  consumer.on(consumer.events.GROUP_JOIN, ({ payload }) => {
    console.log(['owns', ...(payload.memberAssignment[topic] ?? [])].join(' '))
  })
  consumer.on(consumer.events.CRASH, ({ payload }) => payload.restart || fail(payload.error))
  await consumer.connect()
  await consumer.subscribe({ topics: [topic], fromBeginning: true })
  await consumer.run({
    autoCommit: false,
    eachMessage: async ({ partition, message: { offset, key, value, headers } }) => {
      await consumer.commitOffsets([{ topic, partition, offset: `${Number(offset) + 1}` }])
      const joinedHeaders = Object.entries(headers).map((header) => header.join('='))
      console.log(`record ${partition} ${offset} ${key} ${value} ${joinedHeaders}`)
    },
  })
  await stop
  await consumer.disconnect()
}

function fail(error) {
  console.error(error)
  process.exit(1)
}

async function serve() {
  const commands = readline.createInterface({ input: process.stdin })[Symbol.asyncIterator]()
  console.log('ready')
  for await (const line of commands) {
    const [command, ...words] = line.split(' ')
    if (command === 'create') {
      await create(Number(words[0]))
      console.log('created')
    } else if (command === 'produce') {
      await produce(...words)
      console.log('produced')
    } else if (command === 'consume') {
      await consume(commands.next())
      console.log('closed')
    } else {
      fail(`unknown command ${command}`)
    }
  }
}

serve().catch(fail)
