// "/nag take the pills" reminds you every half hour until you answer "/done", for a week at most. No model is involved.
on('command.nag', async (event) => {
  event.reply('I will nag you until you say /done.')
  for (let times = 1; times <= 7 * 48; times++) {
    if (await waitFor('command.done', { timeout: '30m' })) return event.reply('Well done.')
    event.reply(`Reminder ${times}: ${event.data.text}`)
  }
})
