// "/nag take the pills" reminds you every half hour until you answer "/done". No model is involved.
on('command.nag', (event) => {
  emit('nag', { task: event.data.text, times: 1 }, { delay: '30m', key: 'nag' })
  event.reply('I will nag you until you say /done.')
})

on('nag', (event) => {
  const { task, times } = event.data
  event.reply(`Reminder ${times}: ${task}`)
  emit('nag', { task, times: times + 1 }, { delay: '30m', key: 'nag' })
})

on('command.done', (event) => {
  cancel('nag')
  event.reply('Well done.')
})
